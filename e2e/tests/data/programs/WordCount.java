import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Prints the Hadoop configuration of both roles, waits at the gate "count", and counts words on the default file system. */
public final class WordCount {
    /** Takes the input path and the output directory. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        try (JavaSparkContext context = new JavaSparkContext(new SparkConf())) {
            System.out.println("APPLICATION " + context.sc().applicationId());
            System.out.println("DRIVER " + describeConfiguration(context.hadoopConfiguration()));
            // Libraries create their own Configuration, which reads the executor's class path.
            String executorDescription =
                    context.parallelize(List.of(0), 1).map(row -> describeConfiguration(new Configuration())).first();
            System.out.println("EXECUTOR " + executorDescription);

            System.out.println("WAITING count");
            while (!Files.exists(java.nio.file.Path.of("/gates/count"))) {
                Thread.sleep(100);
            }
            context.textFile(arguments[0], 2)
                    .flatMap(line -> Arrays.asList(line.split(" ")).iterator())
                    .mapToPair(word -> new Tuple2<>(word, 1))
                    .reduceByKey(Integer::sum)
                    .sortByKey(true, 1)
                    .map(pair -> pair._1() + "=" + pair._2())
                    .saveAsTextFile(arguments[1]);
        }
    }

    /** Returns the source of each site file, and the content of /cluster-name on the default file system. */
    private static String describeConfiguration(Configuration configuration) {
        Configuration allFiles = new Configuration(configuration);
        List.of("hdfs-site.xml", "yarn-site.xml", "hive-site.xml").forEach(allFiles::addResource);
        StringJoiner description = new StringJoiner(" ");
        for (String key : List.of("core-site", "hdfs-site", "yarn-site", "hive-site", "foreign-only")) {
            description.add(key + "=" + allFiles.get("e2e." + key));
        }
        try (var stream = FileSystem.get(configuration).open(new Path("/cluster-name"))) {
            description.add("file-system=" + new String(stream.readAllBytes(), StandardCharsets.UTF_8));
        } catch (IOException | IllegalArgumentException error) {
            description.add("file-system=" + error);
        }
        return description.toString();
    }
}
