import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Ends its main method at the gate `main`, by `throw` or `return` as its argument says, with a non-daemon thread open.
 * That thread then runs a Spark job, and exits the JVM at the gate `end`.
 */
public final class OpenThreads {
    public static void main(String[] arguments) {
        JavaSparkContext context = new JavaSparkContext(new SparkConf());
        context.parallelize(List.of(0), 1).count();
        Thread mainThread = Thread.currentThread();
        new Thread(() -> {
            while (mainThread.isAlive()) {
                LockSupport.parkNanos(100_000_000);
            }
            System.out.println("COUNT " + context.parallelize(List.of(1, 2, 3), 1).count());
            waitAtGate("end");
            System.exit(0);
        }).start();
        waitAtGate("main");
        if (arguments[0].equals("throw")) {
            throw new IllegalStateException("the input is missing");
        }
    }

    private static void waitAtGate(String gate) {
        System.out.println("WAITING " + gate);
        while (!Files.exists(Path.of("/gates", gate))) {
            LockSupport.parkNanos(100_000_000);
        }
    }
}
