package org.ekstazi.agent.instrument;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/** Inserts code at a method's start, and before each return or throw. It adds no local variable and no branch. */
abstract class EntryExitVisitor extends MethodVisitor {
    /** The most stack that the added code needs. */
    private static final int ADDED_STACK = 4;

    /** The frame types of primitives, in the order of the opcodes ISTORE to DSTORE. */
    private static final List<Object> PRIMITIVES = Arrays.<Object>asList(Opcodes.INTEGER, Opcodes.LONG, Opcodes.FLOAT, Opcodes.DOUBLE);

    final boolean hasFrames;

    private final boolean catches;
    private final Label start = new Label();
    /** The locals of the handler's frame. Byte Buddy, and so Mockito, refuses a frame without the parameters. */
    private List<Object> parameters = new ArrayList<>();
    private int locals;

    /** With {@code catches}, an exception passes through {@link #onExit} too. The receiver is null for a static method. */
    EntryExitVisitor(MethodVisitor next, int classVersion, String receiver, String descriptor, boolean catches) {
        super(Opcodes.ASM9, next);
        this.catches = catches;
        this.hasFrames = (classVersion & 0xFFFF) >= Opcodes.V1_6;
        if (catches) {
            if (receiver != null) {
                parameters.add(receiver);
            }
            for (Type type : Type.getArgumentTypes(descriptor)) {
                parameters.add(inFrame(type));
            }
            locals = parameters.size();
        }
    }

    abstract void onEntry();

    /** The opcode is that of the return, or {@code ATHROW}. */
    abstract void onExit(int opcode);

    @Override
    public void visitCode() {
        super.visitCode();
        onEntry();
        if (catches) {
            mv.visitLabel(start);
        }
    }

    @Override
    public void visitInsn(int opcode) {
        if (opcode >= Opcodes.IRETURN && opcode <= Opcodes.RETURN) {
            onExit(opcode);
        }
        super.visitInsn(opcode);
    }

    /**
     * Compilers other than javac may drop a dead parameter from a frame. Our handler's frame then cannot list the
     * parameters.
     */
    @Override
    public void visitFrame(int type, int localCount, Object[] local, int stackCount, Object[] stack) {
        locals = type == Opcodes.F_FULL ? localCount : type == Opcodes.F_CHOP ? locals - localCount : locals + localCount;
        if (locals < parameters.size() || type == Opcodes.F_FULL && !Arrays.asList(local).subList(0, parameters.size()).equals(parameters)) {
            parameters = new ArrayList<>();
        }
        super.visitFrame(type, localCount, local, stackCount, stack);
    }

    /**
     * An optimiser may reuse a parameter's slot for another type. Our handler's frame then cannot list the parameters.
     */
    @Override
    public void visitVarInsn(int opcode, int slot) {
        int next = 0;
        for (Object parameter : opcode >= Opcodes.ISTORE && opcode <= Opcodes.ASTORE ? parameters : Collections.emptyList()) {
            int store = parameter instanceof String ? Opcodes.ASTORE : Opcodes.ISTORE + PRIMITIVES.indexOf(parameter);
            int size = store == Opcodes.LSTORE || store == Opcodes.DSTORE ? 2 : 1;
            if (slot < next + size && slot >= next && (slot != next || opcode != store)) {
                parameters = new ArrayList<>();
            }
            next += size;
        }
        super.visitVarInsn(opcode, slot);
    }

    @Override
    public void visitMaxs(int maxStack, int maxLocals) {
        if (catches) {
            // The handler comes last in the table, so the method's own handlers keep their precedence.
            Label handler = new Label();
            mv.visitTryCatchBlock(start, handler, handler, null);
            mv.visitLabel(handler);
            if (hasFrames) {
                mv.visitFrame(Opcodes.F_FULL, parameters.size(), parameters.toArray(), 1, new Object[] {"java/lang/Throwable"});
            }
            onExit(Opcodes.ATHROW);
            mv.visitInsn(Opcodes.ATHROW);
        }
        super.visitMaxs(maxStack + ADDED_STACK, maxLocals);
    }

    private static Object inFrame(Type type) {
        return type.getSort() >= Type.ARRAY ? type.getInternalName() : PRIMITIVES.get(type.getOpcode(Opcodes.ISTORE) - Opcodes.ISTORE);
    }
}
