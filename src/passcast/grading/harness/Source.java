package passcast;

import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.net.URI;
import java.util.*;
import java.util.regex.*;
import javax.lang.model.element.Modifier;
import javax.lang.model.type.TypeKind;
import javax.tools.*;

/**
 * One submission, rewritten to compile beside others and to be tested. Lines keep their numbers.
 *
 * <p>It is first parsed inside a class, where both bare methods and whole classes are legal.
 */
final class Source extends SimpleJavaFileObject {
    private static final String GAP = "(?:\\s|//[^\\n]*+|/\\*(?s:.*?)\\*/)*+";
    private static final Pattern PACKAGE = Pattern.compile(GAP + "(package\\s[\\w.\\s]+;)");
    private static final Pattern IMPORT = Pattern.compile(GAP + "(?:import\\s[\\w.*\\s]+)?;");
    private static final String OPEN = " class Submission { ", CLOSE = "\n}";

    /** A package that no other submission can guess. */
    final String home = "p" + UUID.randomUUID().toString().replace("-", "");
    final Map<String, byte[]> classes = new TreeMap<>();
    /** For each test, why it does not compile; empty if it does. */
    final String[] errors;

    private final String code, entry;
    private final List<String> calls;
    private final int bodyStart;
    private final int[] testStarts;
    private String text, beforeTests, afterTests;
    private final List<MethodTree> overloads = new ArrayList<>();

    /** Without an entry, the tests run `main`. */
    Source(String code, String entry, List<String> calls) {
        super(URI.create("string:///Submission.java"), Kind.SOURCE);
        this.code = code;
        this.entry = entry;
        this.calls = calls;
        errors = new String[calls.size()];
        Arrays.fill(errors, "");
        testStarts = new int[calls.size() + 1];

        Matcher named = PACKAGE.matcher(code);
        if (named.lookingAt()) {
            String blank = named.group(1).replaceAll(".", " ");
            code = code.substring(0, named.start(1)) + blank + code.substring(named.end());
        }
        int end = 0;
        for (Matcher line = IMPORT.matcher(code); line.region(end, code.length()).lookingAt(); ) {
            end = line.end();
        }
        String head = "package " + home + "; import static passcast.Watch.$check; "
            + (entry.isEmpty() ? "" : "import java.util.*; ") + code.substring(0, end);
        bodyStart = head.length();
        text = head + OPEN + code.substring(end) + CLOSE;
    }

    @Override
    public CharSequence getCharContent(boolean ignoreEncodingErrors) {
        return text;
    }

    @Override
    public boolean isNameCompatible(String name, Kind kind) {
        return !name.endsWith("-info"); // a public class may have any name
    }

    boolean failed() {
        return !Arrays.asList(errors).contains("");
    }

    /** Put a check in each loop, and find the place for the tests: beside the entry. */
    void prepare(CompilationUnitTree unit, SourcePositions positions) {
        List<Tree> types = new ArrayList<>(unit.getTypeDecls());
        types.removeIf(type -> !(type instanceof ClassTree));
        ClassTree wrapper = (ClassTree) types.get(0);
        String name = entry.isEmpty() ? "main" : entry;
        ClassTree owner = findOwner(wrapper, name);
        if (types.size() > 1 || owner == null) {
            String missing = "The program has no method named " + name + ".";
            Arrays.fill(errors, types.size() > 1 ? "The braces do not match." : missing);
            return;
        }

        TreeMap<Integer, String> insertions = new TreeMap<>();
        new TreeScanner<Void, Void>() {
            @Override
            public Void scan(Tree tree, Void none) {
                Tree body = tree instanceof WhileLoopTree loop ? loop.getStatement()
                    : tree instanceof DoWhileLoopTree loop ? loop.getStatement()
                    : tree instanceof ForLoopTree loop ? loop.getStatement()
                    : null;
                if (body != null) {
                    insertions.put((int) positions.getStartPosition(unit, body), "{$check();");
                    int end = (int) positions.getEndPosition(unit, body);
                    insertions.merge(end, "}", String::concat);
                }
                return super.scan(tree, none);
            }
        }.scan(wrapper, null);

        StringBuilder edited = new StringBuilder(text);
        if (wrapper.getMembers().stream().allMatch(member -> member instanceof ClassTree)) {
            edited.replace(bodyStart, bodyStart + OPEN.length(), " ".repeat(OPEN.length()));
            edited.setLength(text.length() - 1);
        } else if (entryIsStatic()) {
            // A class written beside a static method must be usable from it.
            for (Tree member : wrapper.getMembers()) {
                if (member instanceof ClassTree helper && !isStatic(helper.getModifiers())) {
                    insertions.put((int) positions.getStartPosition(unit, helper), "static ");
                }
            }
        }
        int place = (int) positions.getEndPosition(unit, owner) - 1;
        for (var insertion : insertions.descendingMap().entrySet()) {
            edited.insert(insertion.getKey(), insertion.getValue());
        }
        place += String.join("", insertions.headMap(place, true).values()).length();
        beforeTests = edited.substring(0, place) + ";";
        afterTests = edited.substring(place);
    }

    private ClassTree findOwner(ClassTree type, String name) {
        for (Tree member : type.getMembers()) {
            if (member instanceof MethodTree found && found.getName().contentEquals(name)) {
                overloads.add(found);
            }
        }
        if (!overloads.isEmpty()) return type;
        for (Tree member : type.getMembers()) {
            ClassTree owner = member instanceof ClassTree inner ? findOwner(inner, name) : null;
            if (owner != null) return owner;
        }
        return null;
    }

    private boolean entryIsStatic() {
        return overloads.stream().allMatch(method -> isStatic(method.getModifiers()));
    }

    private static boolean isStatic(ModifiersTree modifiers) {
        return modifiers.getFlags().contains(Modifier.STATIC);
    }

    /** Write a method `$testN` for each test that has not failed to compile. */
    void addTests() {
        MethodTree method = overloads.get(0);
        boolean isVoid = overloads.stream().allMatch(overload ->
            overload.getReturnType() instanceof PrimitiveTypeTree type
                && type.getPrimitiveTypeKind() == TypeKind.VOID);
        boolean takesArguments = entry.isEmpty() && !method.getParameters().isEmpty();
        StringBuilder whole = new StringBuilder(beforeTests);
        for (int test = 0; test < errors.length; test++) {
            testStarts[test] = whole.length();
            if (!errors[test].isEmpty()) continue;
            String arguments = takesArguments ? "new String[0]" : calls.get(test);
            String call = method.getName() + "(" + arguments + ");";
            whole.append(entryIsStatic() ? "static " : "")
                .append("Object $test" + test + "() throws Throwable {")
                .append(isVoid ? call + "return null;}" : "return " + call + "}");
        }
        testStarts[errors.length] = whole.length();
        text = whole + afterTests;
        classes.clear();
    }

    /** An error in a test's call fails that test. Any other fails them all. */
    void blame(List<Diagnostic<? extends JavaFileObject>> found) {
        List<String> lines = code.lines().toList(), own = new ArrayList<>();
        for (var error : found) {
            String message = error.getMessage(Locale.ROOT).replace(home + ".", "");
            long position = error.getPosition();
            long line = Math.min(error.getLineNumber(), lines.size());
            if (testStarts[0] <= position && position < testStarts[errors.length]) {
                int test = 0;
                while (position >= testStarts[test + 1]) test++;
                errors[test] = "In the test's call: " + message;
            } else if (own.size() < 5) {
                String quoted = line < 1 ? "" : "\n    " + lines.get((int) line - 1).strip();
                own.add("line " + line + ": " + message + quoted);
            }
        }
        if (!own.isEmpty()) Arrays.fill(errors, String.join("\n", own));
    }
}
