import java.io.IOException;
import java.util.TreeMap;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Keeps two executors busy for minutes: in generated code, in a sort and a shuffle, and in the job's own functions. */
public final class Crunch {
    private static final int PARTITIONS = 16;

    public static void main(String[] arguments) throws IOException {
        try (SparkSession session = SparkSession.builder().getOrCreate()) {
            // The clock leaves the executors' start out, which would flatter the tuned ones.
            while (session.sparkContext().getExecutorMemoryStatus().size() < 3) {
                session.range(0, 2, 1, 2).javaRDD().count();
            }
            Clock.tell(arguments[0], "start");
            Clock.tell(arguments[0], "result/" + (aggregate(session) + "-" + join(session) + "-" + count(session)));
        }
    }

    private static long aggregate(SparkSession session) {
        return session.range(0, 250_000_000, 1, PARTITIONS)
                .selectExpr("id % 1000 AS key", "length(upper(md5(CAST(id AS STRING)))) AS size")
                .groupBy("key").sum("size").selectExpr("sum(`sum(size)`)").first().getLong(0);
    }

    private static long join(SparkSession session) {
        var left = session.range(0, 60_000_000, 1, PARTITIONS).selectExpr("xxhash64(id) AS key");
        var right = session.range(0, 120_000_000, 2, PARTITIONS).selectExpr("xxhash64(id) AS key");
        return left.join(right, "key").count();
    }

    private static long count(SparkSession session) {
        return session.range(0, 45_000_000, 1, PARTITIONS).javaRDD()
                .mapToPair(number -> {
                    TreeMap<Character, Integer> digits = new TreeMap<>();
                    for (char digit : Long.toString(number * 2_654_435_761L).toCharArray()) {
                        digits.merge(digit, 1, Integer::sum);
                    }
                    return new Tuple2<>(digits.firstEntry().toString(), 1L);
                })
                .reduceByKey(Long::sum).values().reduce(Long::sum);
    }
}
