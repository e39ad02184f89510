package passcast;

import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.util.*;
import java.io.*;
import java.net.URI;
import java.util.*;
import javax.tools.*;

/**
 * The worker that compiles batches of submissions in memory.
 *
 * <p>Request: seconds, entry, number of tests, each test's arguments, each program. Reply: "done",
 * then for each program its classes, whether it may share a JVM, and each test's compile error.
 */
final class Compiler {
    private static final JavaCompiler JAVAC = ToolProvider.getSystemJavaCompiler();
    private static final List<String> OPTIONS = List.of(
        "-proc:none", "-nowarn", "-g", "-Xmaxerrs", "1000000", "-XDstringConcat=inline",
        "-XDshould-stop.ifError=FLOW");

    private static final JavaFileManager IN_MEMORY =
        new ForwardingJavaFileManager<>(JAVAC.getStandardFileManager(null, null, null)) {
            @Override
            public JavaFileObject getJavaFileForOutput(
                Location location, String name, JavaFileObject.Kind kind, FileObject source) {
                return new SimpleJavaFileObject(URI.create("class:///"), kind) {
                    @Override
                    public OutputStream openOutputStream() {
                        return new ByteArrayOutputStream() {
                            @Override
                            public void close() {
                                ((Source) source).classes.put(name, toByteArray());
                            }
                        };
                    }
                };
            }
        };

    public static void main(String[] unused) throws IOException {
        Watch watch = new Watch("exhausted");
        for (List<byte[]> request; (request = Wire.read(Wire.requests)) != null; ) {
            List<String> fields = request.stream().map(Wire::text).toList();
            int end = 3 + Integer.parseInt(fields.get(2));
            List<String> calls = fields.subList(3, end);
            List<Source> sources = new ArrayList<>();
            watch.begin(Double.parseDouble(fields.get(0)));
            try {
                for (String code : fields.subList(end, fields.size())) {
                    sources.add(new Source(code, fields.get(1), calls));
                }
                compile(sources, calls);
            } catch (RuntimeException | VirtualMachineError | AssertionError crash) {
                watch.end();
                Wire.giveUp("exhausted");
            }
            watch.end();
            Wire.write(Wire.replies, "done");
            for (Source source : sources) {
                Bundle bundle = new Bundle(source.classes, source.home);
                List<Object> reply = new ArrayList<>(List.of(source.errors));
                reply.addAll(0, List.of(bundle.pack(), bundle.mayShare ? "1" : ""));
                Wire.write(Wire.replies, reply.toArray());
            }
            Wire.replies.flush();
        }
    }

    private static void compile(List<Source> sources, List<String> calls) throws IOException {
        // Each call is parsed apart, so that one test's typing mistake spoils no other.
        List<Source> tests = new ArrayList<>();
        for (String call : calls) tests.add(new Source("{ f(" + call + "); }", "f", List.of("")));
        List<Source> left = new ArrayList<>(sources);
        left.addAll(tests);
        Pass parsing = new Pass(left);
        Iterator<? extends CompilationUnitTree> units = parsing.task.parse().iterator();
        SourcePositions positions = Trees.instance(parsing.task).getSourcePositions();
        parsing.blame();
        for (Source source : sources) {
            CompilationUnitTree unit = units.next();
            if (!source.failed()) source.prepare(unit, positions);
            for (int n = 0; n < tests.size(); n++) {
                if (tests.get(n).failed() && source.errors[n].isEmpty()) {
                    source.errors[n] = "The test's input is not a Java argument list.";
                }
            }
        }
        // One error stops javac from writing any class, so go round again without the culprits.
        left = new ArrayList<>(sources);
        while (true) {
            left.removeIf(Source::failed);
            if (left.isEmpty()) return;
            left.forEach(Source::addTests);
            Pass compiling = new Pass(left);
            if (compiling.task.call()) return;
            if (!compiling.blame()) throw new IllegalStateException("javac gave no reason");
        }
    }

    /** One use of javac. */
    private static final class Pass {
        final DiagnosticCollector<JavaFileObject> found = new DiagnosticCollector<>();
        final JavacTask task;

        Pass(List<Source> sources) {
            Writer nowhere = Writer.nullWriter();
            task = (JavacTask) JAVAC.getTask(nowhere, IN_MEMORY, found, OPTIONS, null, sources);
        }

        /** Hand each error to its source, and say whether there was any. */
        boolean blame() {
            Map<Source, List<Diagnostic<? extends JavaFileObject>>> errors = new HashMap<>();
            for (var error : found.getDiagnostics()) {
                if (error.getKind() != Diagnostic.Kind.ERROR) continue;
                if (error.getSource() instanceof Source source) {
                    errors.computeIfAbsent(source, key -> new ArrayList<>()).add(error);
                }
            }
            errors.forEach(Source::blame);
            return !errors.isEmpty();
        }
    }
}
