package passcast;

import java.io.*;
import java.nio.file.*;

/** Runs one test in a JVM of its own, under the supervisor. Arguments: "call" or "main", test. */
final class Alone {
    public static void main(String[] arguments) {
        boolean isCall = arguments[0].equals("call");
        PrintStream errors = System.err;
        if (isCall) System.setErr(System.out); // which leads nowhere
        try {
            String value = new Program(Files.readAllBytes(Path.of("/dev/fd/3"))).run(arguments[1]);
            if (System.out != null) System.out.flush();
            if (!isCall) return; // and wait for the program's threads, as any JVM does
            Files.writeString(Path.of("/dev/fd/4"), value);
            Runtime.getRuntime().halt(0);
        } catch (Throwable thrown) {
            errors.println(Program.describe(thrown));
            Runtime.getRuntime().halt(1);
        }
    }
}
