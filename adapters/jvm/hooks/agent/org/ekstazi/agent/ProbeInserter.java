package org.ekstazi.agent;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodTooLargeException;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** Puts probes into a class of the project. It adds no member, so reflection and redefinition see no difference. */
final class ProbeInserter extends ClassVisitor {
    /** The state in whose name the trace lists the probes that could not be placed. */
    static final String UNPROBED = "unprobed";

    private static final String PROBES = "org/ekstazi/agent/Probes";
    /** In the plan, marks a method that holds state. Alone, it makes all of a class that was not understood one holder. */
    private static final String HOLDER = "*";

    /** By name and descriptor. A holder's number is stored as its complement. */
    private final Map<String, Integer> probes;
    private final Plan.Type type;
    private String owner;
    private int version;

    private ProbeInserter(ClassVisitor next, Map<String, Integer> probes, Plan.Type type) {
        super(Opcodes.ASM9, next);
        this.type = type;
        this.probes = probes;
    }

    static byte[] insert(byte[] bytes, Plan.Type type) {
        Map<String, Integer> probes = new HashMap<>();
        List<String> methods = Lines.split(type.methods);
        for (int i = 0; i < methods.size(); i++) {
            String method = methods.get(i);
            int probe = type.first + 2 + i;
            if (method.equals(HOLDER)) {
                probes.put(HOLDER, ~type.first);
            } else if (!method.isEmpty()) {
                probes.put(method.substring(1), method.startsWith(HOLDER) ? ~probe : probe);
            }
        }
        while (true) {
            ClassReader reader = Readers.of(bytes);
            ClassWriter writer = new ClassWriter(reader, 0);
            reader.accept(new ProbeInserter(writer, probes, type), 0);
            try {
                return writer.toByteArray();
            } catch (MethodTooLargeException e) {
                Integer probe = probes.remove(e.getMethodName() + e.getDescriptor());
                if (probe == null) {
                    throw e;
                }
                Recorder.code(Recorder.state(UNPROBED), probe < 0 ? ~probe : probe);
            }
        }
    }

    @Override
    public void visit(int classVersion, int access, String name, String signature, String superName, String[] interfaces) {
        owner = name;
        version = classVersion;
        super.visit(classVersion, access, name, signature, superName, interfaces);
    }

    @Override
    public MethodVisitor visitMethod(int access, String name, String descriptor, String signature, String[] exceptions) {
        MethodVisitor next = super.visitMethod(access, name, descriptor, signature, exceptions);
        Integer stored = probes.containsKey(HOLDER) ? probes.get(HOLDER) : probes.get(name + descriptor);
        if (stored == null) {
            // Another agent added it.
            return next;
        }
        boolean holds = stored < 0;
        boolean constructs = name.equals("<init>");
        int probe = holds ? ~stored : stored;
        return new Bracket(next, version, (access & Opcodes.ACC_STATIC) != 0 ? null : owner, descriptor, holds && !constructs) {
            private boolean hasHandlers;

            @Override
            public void visitTryCatchBlock(Label start, Label end, Label handler, String caught) {
                hasHandlers = true;
                super.visitTryCatchBlock(start, end, handler, caught);
            }

            @Override
            public void visitInsn(int opcode) {
                // A constructor has no handler of ours, but what it throws itself is sure to leave it.
                if (opcode == Opcodes.ATHROW && constructs && !hasHandlers) {
                    onExit(opcode);
                }
                super.visitInsn(opcode);
            }

            @Override
            void onEntry() {
                call(!holds ? "hit" : constructs ? "enterConstructor" : "enter", probe);
            }

            @Override
            void onExit(int opcode) {
                if (opcode == Opcodes.RETURN && name.equals("<clinit>") && !type.staticFields.isEmpty()) {
                    call("initialised", type.first);
                }
                if (holds) {
                    call("exit", probe);
                }
            }

            private void call(String method, int number) {
                if (number <= Short.MAX_VALUE) {
                    mv.visitIntInsn(Opcodes.SIPUSH, number);
                } else {
                    mv.visitLdcInsn(number);
                }
                mv.visitMethodInsn(Opcodes.INVOKESTATIC, PROBES, method, "(I)V", false);
            }
        };
    }
}
