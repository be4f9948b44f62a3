package org.ekstazi.agent.instrument;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.util.LineFormat;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodTooLargeException;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** Puts probes into a class of the project. It adds no member, so reflection and redefinition see no difference. */
final class ProbeInserter extends ClassVisitor {
    /** The name of the state under which the trace lists the probes that could not be placed. */
    static final String UNPROBED = "unprobed";

    /** The name of the state that lists the classes whose methods were moved or removed before they were defined. */
    private static final String REWRITTEN = "rewritten";

    private static final String PROBES = "org/ekstazi/agent/runtime/Probes";
    /**
     * In the instructions, marks a method as a state builder. By itself, it makes a class that could not be parsed one
     * state builder.
     */
    private static final String BUILDER = "*";

    /** Each method's probe, by name and descriptor. A state builder's probe is stored as its bitwise complement. */
    private final Map<String, Integer> probes;
    private final Instructions.ProjectClass type;
    /** The methods that have a probe, and were found. */
    private final Set<String> found = new HashSet<>();
    /** The methods that the class's file lacks, and that have lines of source all the same. */
    private final Set<String> moved = new HashSet<>();
    private String owner;
    private int version;

    private ProbeInserter(ClassVisitor next, Map<String, Integer> probes, Instructions.ProjectClass type) {
        super(Opcodes.ASM9, next);
        this.type = type;
        this.probes = probes;
    }

    /** Keeps the result under {@code key}, unless the rewriting had something to report. */
    static byte[] insert(byte[] bytes, Instructions.ProjectClass type, RewrittenClasses.Key key) {
        Map<String, Integer> probes = new HashMap<>();
        List<String> methods = LineFormat.split(type.methods);
        for (int i = 0; i < methods.size(); i++) {
            String method = methods.get(i);
            int probe = type.first + 2 + i;
            if (method.equals(BUILDER)) {
                probes.put(BUILDER, ~type.first);
            } else if (!method.isEmpty()) {
                probes.put(method.substring(1), method.startsWith(BUILDER) ? ~probe : probe);
            }
        }
        for (boolean isFirst = true; ; isFirst = false) {
            ClassReader reader = ClassReaders.of(bytes);
            ClassWriter writer = new ClassWriter(reader, 0);
            ProbeInserter inserter = new ProbeInserter(writer, probes, type);
            reader.accept(inserter, 0);
            if (isFirst && !probes.containsKey(BUILDER) && (!inserter.moved.isEmpty() || inserter.found.size() < probes.size())) {
                // No probe shows which of the original bodies runs, so the class counts as a whole for all who use it.
                Recorder.code(Recorder.state(REWRITTEN), type.first);
                for (String method : inserter.moved) {
                    probes.put(method, type.first);
                }
                continue;
            }
            try {
                byte[] rewritten = writer.toByteArray();
                if (isFirst) {
                    key.put(rewritten);
                }
                return rewritten;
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
        Integer stored = probes.containsKey(BUILDER) ? probes.get(BUILDER) : probes.get(name + descriptor);
        if (stored == null) {
            // Another agent or a class loader added this method.
            return new MethodVisitor(Opcodes.ASM9, next) {
                @Override
                public void visitLineNumber(int line, Label start) {
                    moved.add(name + descriptor);
                    super.visitLineNumber(line, start);
                }
            };
        }
        found.add(name + descriptor);
        boolean isBuilder = stored < 0;
        boolean isConstructor = name.equals("<init>");
        int probe = isBuilder ? ~stored : stored;
        return new EntryExitVisitor(next, version, (access & Opcodes.ACC_STATIC) != 0 ? null : owner, descriptor, isBuilder && !isConstructor) {
            private boolean hasHandlers;

            @Override
            public void visitTryCatchBlock(Label start, Label end, Label handler, String caught) {
                hasHandlers = true;
                super.visitTryCatchBlock(start, end, handler, caught);
            }

            @Override
            public void visitInsn(int opcode) {
                // We add no handler to a constructor. But if it has no handler of its own either, its own throw is sure
                // to exit it.
                if (opcode == Opcodes.ATHROW && isConstructor && !hasHandlers) {
                    onExit(opcode);
                }
                super.visitInsn(opcode);
            }

            @Override
            void onEntry() {
                call(!isBuilder ? "hit" : isConstructor ? "enterConstructor" : "enter", probe);
            }

            @Override
            void onExit(int opcode) {
                if (opcode == Opcodes.RETURN && name.equals("<clinit>") && !type.staticFields.isEmpty()) {
                    call("initialised", type.first);
                }
                if (isBuilder) {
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
