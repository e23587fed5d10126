import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Prints what steps.py prints for `context shuffle=COUNT echo ARGUMENTS...`. Takes COUNT ARGUMENTS... */
public final class Shuffle {
    private static final int KEYS = 7;
    private static final int PARTITIONS = 4;

    public static void main(String[] arguments) {
        try (JavaSparkContext context = new JavaSparkContext(new SparkConf())) {
            System.out.println("CONTEXT " + context.getConf().getAppId());
            System.out.println("VERSION " + context.version());
            System.out.println("RESULT " + shuffle(context, Long.parseLong(arguments[0])));
            for (int position = 1; position < arguments.length; position++) {
                System.out.println("ARGUMENT " + hex(arguments[position]));
            }
            System.out.println("PROPERTY " + hex(context.getConf().get("spark.e2e.text", "")));
            String variable =
                    context.parallelize(List.of(0), 1).map(row -> System.getenv().getOrDefault("E2E_TEXT", "")).first();
            System.out.println("EXECUTOR_ENV " + hex(variable));
        }
    }

    private static String shuffle(JavaSparkContext context, long count) {
        List<Long> numbers = LongStream.range(0, count).boxed().collect(Collectors.toList());
        var sums = context.parallelize(numbers, PARTITIONS)
                .mapToPair(number -> new Tuple2<>(number % KEYS, number))
                .reduceByKey(Long::sum, PARTITIONS)
                .collectAsMap();
        return new TreeMap<>(sums).entrySet().stream().map(Object::toString).collect(Collectors.joining(","));
    }

    private static String hex(String text) {
        StringBuilder digits = new StringBuilder();
        for (byte value : text.getBytes(StandardCharsets.UTF_8)) {
            digits.append(String.format("%02x", value));
        }
        return digits.toString();
    }
}
