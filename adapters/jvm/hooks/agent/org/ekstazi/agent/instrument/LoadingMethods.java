package org.ekstazi.agent.instrument;

import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import org.ekstazi.agent.runtime.Recorder;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.Handle;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** Finds the methods of a class that may call {@code loadClass} themselves. Above any other, that call is the JVM's. */
final class LoadingMethods extends ClassVisitor {
    private static final String LOAD = "loadClass";

    private final Set<String> names = new HashSet<>();

    private LoadingMethods() {
        super(Opcodes.ASM9);
    }

    /** Their names. */
    static Set<String> in(byte[] bytes) {
        if (!new String(bytes, StandardCharsets.ISO_8859_1).contains(LOAD)) {
            return Collections.emptySet();
        }
        LoadingMethods finder = new LoadingMethods();
        ClassReaders.of(bytes).accept(finder, ClassReader.SKIP_DEBUG | ClassReader.SKIP_FRAMES);
        return finder.names;
    }

    @Override
    public MethodVisitor visitMethod(int access, String method, String descriptor, String signature, String[] exceptions) {
        return new MethodVisitor(Opcodes.ASM9) {
            @Override
            public void visitMethodInsn(int opcode, String owner, String name, String type, boolean isInterface) {
                if (name.equals(LOAD)) {
                    names.add(method);
                }
            }

            @Override
            public void visitInvokeDynamicInsn(String name, String type, Handle bootstrap, Object... arguments) {
                for (Object argument : arguments) {
                    if (argument instanceof Handle && ((Handle) argument).getName().equals(LOAD)) {
                        Recorder.instructions.loadsUnseen = true;
                    }
                }
            }

            @Override
            public void visitLdcInsn(Object constant) {
                if (LOAD.equals(constant)) {
                    Recorder.instructions.loadsUnseen = true;
                }
            }
        };
    }
}
