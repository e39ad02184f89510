package passcast;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.*;
import java.util.*;

/** Messages: a count of fields, then each field's length and bytes. */
final class Wire {
    static final DataInputStream requests =
        new DataInputStream(new BufferedInputStream(new FileInputStream(FileDescriptor.in)));
    static final DataOutputStream replies =
        new DataOutputStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.out)));

    /** The next message, or null at the end of the input. */
    static List<byte[]> read(DataInputStream in) throws IOException {
        try {
            List<byte[]> fields = new ArrayList<>();
            for (int left = in.readInt(); left > 0; left--) fields.add(in.readNBytes(in.readInt()));
            return fields;
        } catch (EOFException end) {
            return null;
        }
    }

    /** Each field is bytes, or is sent as text. */
    static void write(DataOutputStream out, Object... fields) throws IOException {
        out.writeInt(fields.length);
        for (Object field : fields) {
            byte[] bytes = field instanceof byte[] raw ? raw : field.toString().getBytes(UTF_8);
            out.writeInt(bytes.length);
            out.write(bytes);
        }
    }

    /** Send a last message, and end this JVM whatever its threads are doing. */
    static void giveUp(Object... fields) {
        try {
            write(replies, fields);
            replies.flush();
        } catch (IOException nobodyListens) {
            // There is nobody left to tell.
        } finally {
            Runtime.getRuntime().halt(0);
        }
    }

    static String text(byte[] field) {
        return new String(field, UTF_8);
    }
}
