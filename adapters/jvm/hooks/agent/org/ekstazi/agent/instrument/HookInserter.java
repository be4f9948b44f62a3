package org.ekstazi.agent.instrument;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.FieldVisitor;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Puts the calls of {@link HookTable} into a class. References are passed as objects, longs as longs, and all else as
 * ints.
 */
final class HookInserter extends ClassVisitor {
    private static final String OBJECT = "Ljava/lang/Object;";
    private static final String RESULT = "result";

    private final List<Hook> hooks;
    private final Map<String, String> fields = new HashMap<>();
    /** The hooks that have found a method with code. */
    private final List<Hook> placed = new ArrayList<>();
    private String owner;
    private int version;
    private boolean hasReported;

    private HookInserter(ClassVisitor next, List<Hook> hooks) {
        super(Opcodes.ASM9, next);
        this.hooks = hooks;
    }

    /** Keeps the result under {@code key}, unless the rewriting had something to report. */
    static byte[] insert(byte[] bytes, List<Hook> hooks, RewrittenClasses.Key key) {
        ClassReader reader = ClassReaders.of(bytes);
        ClassWriter writer = new ClassWriter(reader, 0);
        HookInserter inserter = new HookInserter(writer, hooks);
        reader.accept(inserter, 0);
        byte[] rewritten = writer.toByteArray();
        if (!inserter.hasReported) {
            key.put(rewritten);
        }
        return rewritten;
    }

    @Override
    public void visit(int classVersion, int access, String name, String signature, String superName, String[] interfaces) {
        owner = name;
        version = classVersion;
        super.visit(classVersion, access, name, signature, superName, interfaces);
    }

    @Override
    public void visitEnd() {
        String markerField = LibraryHookTable.MARKER_FIELDS.get(owner);
        boolean isReplacement = markerField != null && !fields.containsKey(markerField);
        for (Hook hook : hooks) {
            if (hook.isRequired && !isReplacement && !placed.contains(hook)) {
                RequiredHooks.lacks(owner, hook);
                hasReported = true;
            }
        }
        super.visitEnd();
    }

    @Override
    public FieldVisitor visitField(int access, String name, String descriptor, String signature, Object value) {
        fields.put(name, descriptor);
        return super.visitField(access, name, descriptor, signature, value);
    }

    @Override
    public MethodVisitor visitMethod(int access, String name, String descriptor, String signature, String[] exceptions) {
        MethodVisitor next = super.visitMethod(access, name, descriptor, signature, exceptions);
        String method = name + descriptor;
        for (Hook hook : hooks) {
            boolean fitsResult = !hook.guards || hook.guardsResult || descriptor.endsWith(")V");
            if (method.startsWith(hook.method) && (access & Opcodes.ACC_BRIDGE) == 0 && fitsResult) {
                return new Calls(next, hook, (access & Opcodes.ACC_STATIC) != 0, descriptor);
            }
        }
        return next;
    }

    private final class Calls extends EntryExitVisitor {
        private final Hook hook;
        private final boolean isStatic;
        private final Type[] parameters;
        private final Type returned;
        private final boolean takesResult;

        Calls(MethodVisitor next, Hook hook, boolean isStatic, String descriptor) {
            super(next, version, isStatic ? null : owner, descriptor, hook.exit != null);
            this.hook = hook;
            this.isStatic = isStatic;
            this.parameters = Type.getArgumentTypes(descriptor);
            this.returned = Type.getReturnType(descriptor);
            this.takesResult = hook.arguments.length == 1 && hook.arguments[0].equals(RESULT);
        }

        @Override
        void onEntry() {
            placed.add(hook);
            if (!takesResult && !hook.filters && !hook.target.equals("-")) {
                call(hook.target, loadArguments(), hook.guards ? "Z" : "V");
                if (hook.guards) {
                    returnIfTrue();
                }
            }
        }

        private void returnIfTrue() {
            Label body = new Label();
            mv.visitJumpInsn(Opcodes.IFEQ, body);
            if (returned.getSort() != Type.VOID) {
                mv.visitInsn(returned.getSort() == Type.BOOLEAN ? Opcodes.ICONST_0 : Opcodes.ACONST_NULL);
            }
            mv.visitInsn(returned.getOpcode(Opcodes.IRETURN));
            mv.visitLabel(body);
            if (hasFrames) {
                mv.visitFrame(Opcodes.F_SAME, 0, null, 0, null);
                // The body may start with a frame of its own, and two cannot share a place.
                mv.visitInsn(Opcodes.NOP);
            }
        }

        @Override
        void onExit(int opcode) {
            String exit = takesResult ? hook.target + " " + RESULT : hook.exit;
            if (hook.filters && opcode == returned.getOpcode(Opcodes.IRETURN)) {
                call(hook.target, returned.getDescriptor() + loadArguments(), returned.getDescriptor());
            } else if (exit != null && exit.endsWith(" " + RESULT)) {
                mv.visitInsn(opcode == Opcodes.ARETURN ? Opcodes.DUP : Opcodes.ACONST_NULL);
                call(exit.substring(0, exit.indexOf(' ')), OBJECT, "V");
            } else if (exit != null) {
                call(exit, "", "V");
            }
        }

        /** Returns the descriptors of what it has loaded. */
        private String loadArguments() {
            StringBuilder types = new StringBuilder();
            for (String argument : hook.arguments) {
                types.append(load(argument));
            }
            return types.toString();
        }

        /**
         * Loads one argument. It throws if this version of the class lacks the argument or field, and the class is then
         * not hooked.
         */
        private String load(String argument) {
            int dot = argument.indexOf('.');
            if (dot >= 0) {
                String field = argument.substring(dot + 1);
                load(argument.substring(0, dot));
                mv.visitFieldInsn(Opcodes.GETFIELD, owner, field, java.util.Objects.requireNonNull(fields.get(field)));
                return fields.get(field).length() == 1 ? fields.get(field) : OBJECT;
            } else if (argument.equals("name")) {
                mv.visitLdcInsn(owner);
            } else if (argument.equals("this")) {
                if (isStatic) {
                    throw new IllegalStateException();
                }
                mv.visitVarInsn(Opcodes.ALOAD, 0);
            } else {
                int position = Integer.parseInt(argument);
                int slot = isStatic ? 0 : 1;
                for (int i = 0; i < position; i++) {
                    slot += parameters[i].getSize();
                }
                int load = parameters[position].getOpcode(Opcodes.ILOAD);
                mv.visitVarInsn(load, slot);
                return load == Opcodes.ILOAD ? "I" : load == Opcodes.LLOAD ? "J" : OBJECT;
            }
            return OBJECT;
        }

        private void call(String target, String types, String result) {
            int dot = target.indexOf('.');
            String type = Type.getInternalName(HookTable.targetClass(target.substring(0, dot)));
            mv.visitMethodInsn(Opcodes.INVOKESTATIC, type, target.substring(dot + 1), "(" + types + ")" + result, false);
        }
    }
}
