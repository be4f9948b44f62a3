import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.lang.instrument.Instrumentation;
import org.ekstazi.agent.util.Jvm;

/** Loads the JDK's public classes, and puts one class back as it is in its file, which drops its hooks. */
public final class OtherAgent {
    public static void main(String[] arguments) throws Exception {
        Class.forName("java.lang.ProcessBuilder");
        Class.forName("java.net.Socket");
        Class<?> type = Class.forName(arguments[0]);
        ByteArrayOutputStream original = new ByteArrayOutputStream();
        try (InputStream file = ClassLoader.getSystemResourceAsStream(arguments[0].replace('.', '/') + ".class")) {
            for (int next = file.read(); next >= 0; next = file.read()) {
                original.write(next);
            }
        }
        Instrumentation instrumentation = Jvm.instrumentation;
        instrumentation.addTransformer(new java.lang.instrument.ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String name, Class<?> redefined, java.security.ProtectionDomain domain, byte[] bytes) {
                return redefined == type ? original.toByteArray() : null;
            }
        }, true);
        instrumentation.retransformClasses(type);
    }
}
