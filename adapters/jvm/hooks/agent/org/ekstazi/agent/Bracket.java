package org.ekstazi.agent;

import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** Puts code at a method's start, and before each way out of it. It adds no local variable and no branch. */
abstract class Bracket extends MethodVisitor {
    /** The most stack that the added code needs. */
    private static final int ADDED_STACK = 4;

    private final boolean catches;
    private final boolean hasFrames;
    private final Label start = new Label();

    /** With {@code catches}, an exception passes through {@link #onExit} too. */
    Bracket(MethodVisitor next, int classVersion, boolean catches) {
        super(Opcodes.ASM9, next);
        this.catches = catches;
        this.hasFrames = (classVersion & 0xFFFF) >= Opcodes.V1_6;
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

    @Override
    public void visitMaxs(int maxStack, int maxLocals) {
        if (catches) {
            // The handler comes last in the table, so the method's own handlers keep their precedence.
            Label handler = new Label();
            mv.visitTryCatchBlock(start, handler, handler, null);
            mv.visitLabel(handler);
            if (hasFrames) {
                mv.visitFrame(Opcodes.F_FULL, 0, new Object[0], 1, new Object[] {"java/lang/Throwable"});
            }
            onExit(Opcodes.ATHROW);
            mv.visitInsn(Opcodes.ATHROW);
        }
        super.visitMaxs(maxStack + ADDED_STACK, maxLocals);
    }
}
