/**
 * A Java agent that exits the JVM with code 1 when its main thread throws. Without it, any non-daemon thread keeps
 * the JVM of a failed driver running. After changing this file, run `./build-agent >agent.jar` here.
 */
public final class ExitOnMainFailure implements Thread.UncaughtExceptionHandler {
    /** The JVM calls this on the main thread. */
    public static void premain(String options) {
        Thread.currentThread().setUncaughtExceptionHandler(new ExitOnMainFailure());
    }

    @Override
    public void uncaughtException(Thread thread, Throwable exception) {
        try {
            // This calls the program's default handler, or else prints the stack trace.
            thread.getThreadGroup().uncaughtException(thread, exception);
        } finally {
            System.exit(1);
        }
    }
}
