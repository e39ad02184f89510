package passcast;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.*;
import java.util.List;

/**
 * The worker that runs, one after another, programs that {@link Bundle} found self-contained.
 *
 * <p>Request: classes, "call" or "main", seconds, then each test's number and standard input.
 * A reply for each test: ending, output, message, seconds. After "stuck" (out of time) or "unsure"
 * (run it again alone) this JVM ends.
 */
final class Shared {
    private static final int OUTPUT_BYTES = 16 << 20;

    public static void main(String[] unused) throws IOException {
        Watch watch = new Watch("stuck", "", "", 0);
        for (List<byte[]> request; (request = Wire.read(Wire.requests)) != null; ) {
            Program program = new Program(request.get(0));
            boolean isCall = Wire.text(request.get(1)).equals("call");
            double limit = Double.parseDouble(Wire.text(request.get(2)));
            for (int n = 3; n < request.size(); n += 2) {
                Printed printed = new Printed(!isCall);
                System.setIn(new ByteArrayInputStream(request.get(n + 1)));
                System.setOut(new PrintStream(printed, false, UTF_8));
                System.setErr(new PrintStream(new Printed(false)));
                String ending = "", value = "", message = "";
                watch.begin(limit);
                try {
                    value = program.run(Wire.text(request.get(n)));
                } catch (Throwable thrown) {
                    // These two can be an earlier program's doing, and can harm a later one.
                    boolean unsure =
                        thrown instanceof OutOfMemoryError || thrown instanceof LinkageError;
                    ending = unsure ? "unsure" : "error";
                    try {
                        message = Program.describe(thrown); // runs the program's own getMessage
                    } catch (Throwable again) {
                        message = thrown.getClass().getName();
                    }
                }
                double used = watch.end();
                if (ending.equals("unsure") || value.length() > OUTPUT_BYTES) {
                    Wire.giveUp("unsure", "", "", 0);
                }
                if (printed.overflowed || used > limit) {
                    ending = printed.overflowed ? "error" : "timeout";
                    message = printed.overflowed ? "The program wrote too much." : "";
                }
                Object output = isCall ? value : printed.kept.toByteArray();
                Wire.write(Wire.replies, ending, output, message, used);
            }
            Wire.replies.flush();
        }
    }

    private static final class Printed extends OutputStream {
        final ByteArrayOutputStream kept = new ByteArrayOutputStream();
        final boolean keep;
        boolean overflowed;

        Printed(boolean keep) {
            this.keep = keep;
        }

        @Override
        public void write(int b) {
            write(new byte[] {(byte) b}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int start, int length) {
            if (!keep) return;
            overflowed |= length > OUTPUT_BYTES - kept.size();
            if (overflowed) throw new Error();
            kept.write(bytes, start, length);
        }
    }
}
