import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkFiles;
import org.apache.spark.api.java.JavaSparkContext;

/** A driver that prints what it was given. Each argument is one step, run in order. */
public final class Report {
    /** Jobs from Spark's clients have no volumes, and every container can write here. */
    private static final Path GATE = Path.of("/dev/shm/gate");

    public static void main(String[] steps) throws IOException, InterruptedException {
        System.getenv().forEach((name, value) -> System.out.println("ENV " + name + "=" + value));
        System.getProperties().forEach((name, value) -> System.out.println("PROPERTY " + name + "=" + value));
        for (String step : steps) {
            switch (step) {
                case "dependencies":
                    dependencies();
                    break;
                case "wait":
                    awaitGate();
                    break;
                case "fail":
                    throw new IllegalStateException("told to fail");
                default:
                    System.out.println("ARGUMENT " + step);
            }
        }
    }

    /** Prints what an executor finds of the files that repository.py serves. The context is left running. */
    private static void dependencies() {
        JavaSparkContext context = new JavaSparkContext(new SparkConf());
        System.out.println("VERSION " + context.version());
        String found = context.parallelize(List.of(0), 1)
                .map(row -> String.join(" ", resource("extra.txt"), resource("library.txt"),
                        Files.readString(Path.of(SparkFiles.get("data.txt")))))
                .first();
        System.out.println("DEPENDENCIES " + found);
    }

    private static String resource(String name) throws IOException {
        try (var stream = Thread.currentThread().getContextClassLoader().getResourceAsStream(name)) {
            return stream == null ? "no " + name : new String(stream.readAllBytes());
        }
    }

    private static void awaitGate() throws InterruptedException {
        System.out.println("WAITING end");
        while (!Files.exists(GATE)) {
            Thread.sleep(100);
        }
    }
}
