import static org.apache.spark.sql.functions.sum;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.SparkFiles;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/** Converts orders from CSV to partitioned Parquet, reads them back, and writes each region's total as CSV. */
public final class ParquetTotals {
    /** Takes the URL of the directory that contains orders.csv. */
    public static void main(String[] arguments) {
        String directory = arguments[0];
        SparkSession spark = SparkSession.builder().getOrCreate();
        System.out.println("APPLICATION " + spark.sparkContext().applicationId());
        String dependencies = new JavaSparkContext(spark.sparkContext()).parallelize(List.of(0), 1)
                .map(row -> Files.readString(Path.of(SparkFiles.get("settings.txt"))) + " "
                        + Files.readString(Path.of(SparkFiles.get("unpacked/archived.txt"))))
                .first();
        System.out.println("DEPENDENCIES " + dependencies);

        spark.read().schema("id INT, region STRING, amount INT").csv(directory + "/orders.csv")
                .write().partitionBy("region").parquet(directory + "/orders");
        spark.read().parquet(directory + "/orders").groupBy("region").agg(sum("amount"))
                .coalesce(1).sortWithinPartitions("region")
                .write().csv(directory + "/totals");
        spark.stop();
    }
}
