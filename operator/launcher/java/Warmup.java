import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.TreeSet;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;

/**
 * The fixed workload whose classes go into the archives. It writes in the working directory.
 * Not every image has javac, so Spark's own Janino compiles this, which knows no lambdas and ignores generics.
 */
public class Warmup {
    public static void main(String[] arguments) throws IOException {
        listJarEntries();
        JavaSparkContext context = new JavaSparkContext(new SparkConf());
        // The executor is started once this is known.
        System.out.println("APPLICATION " + context.getConf().getAppId());
        useRdds(context);
        useSql(SparkSession.builder().getOrCreate());
        context.stop();
    }

    /** Lists the top-level names in the jars, which a directory before them on the class path could shadow. */
    private static void listJarEntries() throws IOException {
        TreeSet names = new TreeSet();
        for (String jar : System.getProperty("java.class.path").split(":")) {
            ZipFile zip = new ZipFile(jar);
            for (Enumeration entries = zip.entries(); entries.hasMoreElements(); ) {
                names.add(((ZipEntry) entries.nextElement()).getName().split("/", 2)[0]);
            }
            zip.close();
        }
        Files.write(new File("jar-entries").toPath(), (Iterable) names, new OpenOption[0]);
    }

    private static void useRdds(JavaSparkContext context) {
        List numbers = new ArrayList();
        for (int number = 0; number < 100; number++) {
            numbers.add(Integer.valueOf(number));
        }
        JavaRDD rdd = context.parallelize(numbers, 2).cache();
        rdd.max(Collections.reverseOrder());
        JavaPairRDD pairs = rdd.distinct().zipWithIndex();
        pairs.groupByKey().join(pairs).sortByKey().collect();
        rdd.saveAsTextFile("text");
        context.textFile("text").take(1);
    }

    private static void useSql(SparkSession session) {
        Dataset rows = session.sql("SELECT id, id % 7 AS key, concat('n', id) AS name, id / 3 AS share FROM range(100)");
        String[] formats = {"parquet", "csv", "json"};
        for (int index = 0; index < formats.length; index++) {
            String format = formats[index];
            rows.write().format(format).option("header", "true").save(format);
            session.read().format(format).option("header", "true").load(format)
                    .createOrReplaceTempView(format);
        }
        session.sql("SELECT p.key, count(DISTINCT c.name) AS names, sum(j.share) AS total, max(upper(p.name)) AS last"
                + " FROM parquet p JOIN csv c ON p.name = c.name LEFT JOIN json j ON p.id = j.id"
                + " WHERE p.id > 3 GROUP BY p.key ORDER BY total").show();
        session.sql("SELECT /*+ MERGE(b) */ a.id, row_number() OVER (PARTITION BY a.key ORDER BY b.id) AS place"
                + " FROM parquet a JOIN parquet b ON a.id = b.key ORDER BY place").collectAsList();
    }
}
