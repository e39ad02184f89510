package passcast;

import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.util.*;
import com.sun.tools.javac.api.JavacTaskImpl;
import com.sun.tools.javac.util.Log;
import java.io.*;
import java.util.*;
import javax.lang.model.element.Element;
import javax.tools.*;

/**
 * The worker that compiles batches of submissions in memory.
 *
 * <p>Request: seconds, entry, setup, the number of tests, each {@link Test}'s three fields, then
 * for each program its number of files and each file's path and text. Reply: "done", then for each
 * program its classes, whether it may share a JVM, and each test's compile error.
 */
final class Compiler {
    private static final JavaCompiler JAVAC = ToolProvider.getSystemJavaCompiler();
    private static final List<String> OPTIONS = List.of(
        "-proc:none", "-nowarn", "-g", "-Xmaxerrs", "1000000", "-XDstringConcat=inline",
        "-XDshould-stop.ifError=FLOW");

    private static final JavaFileManager IN_MEMORY =
        new InMemory(JAVAC, source -> ((Source) source).submission.classes);

    public static void main(String[] unused) throws IOException {
        Watch watch = new Watch("exhausted");
        for (List<byte[]> request; (request = Wire.read(Wire.requests)) != null; ) {
            Iterator<String> fields = request.stream().map(Wire::text).iterator();
            watch.begin(Double.parseDouble(fields.next()), 0);
            String entry = fields.next(), setup = fields.next();
            List<Test> tests = new ArrayList<>();
            for (int left = Integer.parseInt(fields.next()); left > 0; left--) {
                tests.add(new Test(Test.Kind.valueOf(fields.next()), fields.next(), fields.next()));
            }
            List<Submission> submissions = new ArrayList<>();
            try {
                while (fields.hasNext()) {
                    Map<String, String> files = new LinkedHashMap<>();
                    for (int left = Integer.parseInt(fields.next()); left > 0; left--) {
                        files.put(fields.next(), fields.next());
                    }
                    submissions.add(new Submission(files, setup, entry, tests));
                }
                parse(submissions, tests);
                compile(submissions.stream().filter(one -> !one.home.isEmpty()).toList());
                for (Submission one : submissions) if (one.home.isEmpty()) compile(List.of(one));
            } catch (RuntimeException | VirtualMachineError | AssertionError crash) {
                watch.end();
                Wire.giveUp("exhausted");
            }
            watch.end();
            Wire.write(Wire.replies, "done");
            for (Submission submission : submissions) {
                Bundle bundle = new Bundle(submission.classes, submission.home);
                List<Object> reply = new ArrayList<>(List.of(submission.errors));
                reply.addAll(0, List.of(bundle.pack(), bundle.mayShare ? "1" : ""));
                Wire.write(Wire.replies, reply.toArray());
            }
            Wire.replies.flush();
        }
    }

    private static void parse(List<Submission> submissions, List<Test> tests) throws IOException {
        // Each test is parsed apart, so that one's typing mistake spoils no other.
        List<Submission> all = new ArrayList<>();
        for (Test test : tests) {
            all.add(new Submission(Map.of("", test.trial()), "", "", List.of(test)));
        }
        all.addAll(submissions);
        Pass parsing = new Pass(all);
        Iterator<? extends CompilationUnitTree> units = parsing.task.parse().iterator();
        SourcePositions positions = Trees.instance(parsing.task).getSourcePositions();
        parsing.blame();
        for (int n = 0; n < tests.size(); n++) tests.get(n).read(units.next(), all.get(n).failed());
        for (Submission submission : submissions) {
            for (Source source : submission.sources) source.unit = units.next();
            if (!submission.failed()) submission.prepare(positions);
        }
    }

    /** A submission goes round again if only some of its tests did not compile. */
    private static void compile(List<Submission> submissions) throws IOException {
        List<Submission> left = new ArrayList<>(submissions);
        while (true) {
            left.removeIf(Submission::failed);
            if (left.isEmpty()) return;
            left.forEach(Submission::addTests);
            Pass compiling = new Pass(left);
            Iterable<? extends Element> classes = compiling.task.analyze();
            Set<Submission> blamed = compiling.blame();
            compiling.generate(classes, blamed);
            if (compiling.blame().isEmpty()) left.retainAll(blamed);
        }
    }

    /** One use of javac. */
    private static final class Pass {
        final DiagnosticCollector<JavaFileObject> found = new DiagnosticCollector<>();
        final List<Source> sources = new ArrayList<>();
        final JavacTaskImpl task;
        private int handedOut;

        Pass(List<Submission> submissions) {
            for (Submission submission : submissions) sources.addAll(submission.sources);
            Writer nowhere = Writer.nullWriter();
            task = (JavacTaskImpl) JAVAC.getTask(nowhere, IN_MEMORY, found, OPTIONS, null, sources);
        }

        /** After any error javac would write no class at all, so it is made to forget them. */
        void generate(Iterable<? extends Element> classes, Set<Submission> blamed) {
            List<Element> wanted = new ArrayList<>();
            for (Element type : classes) {
                String name = type.toString();
                if (blamed.stream().noneMatch(one -> name.startsWith(one.home))) wanted.add(type);
            }
            if (wanted.isEmpty()) return;
            Log.instance(task.getContext()).nerrors = 0;
            task.generate(wanted);
        }

        /** Hand each new error to its submission, and return those. */
        Set<Submission> blame() {
            Map<Submission, List<Diagnostic<? extends JavaFileObject>>> errors = new HashMap<>();
            boolean hasErrors = false;
            var all = found.getDiagnostics();
            for (var error : all.subList(handedOut, handedOut = all.size())) {
                if (error.getKind() != Diagnostic.Kind.ERROR) continue;
                hasErrors = true;
                if (error.getSource() instanceof Source source) {
                    errors.computeIfAbsent(source.submission, key -> new ArrayList<>()).add(error);
                }
            }
            if (hasErrors && errors.isEmpty()) throw new IllegalStateException("nobody to blame");
            errors.forEach(Submission::blame);
            return errors.keySet();
        }
    }
}
