package org.ekstazi.agent.instrument;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;

/** Prints each of the agent's methods that a hook table names, and whether hooked code can call it. */
public final class HookTargets {
    public static void main(String[] arguments) {
        for (List<Hook> hooks : HookTable.HOOKS.values()) {
            for (Hook hook : hooks) {
                if (!hook.target.equals("-")) {
                    print(hook.target);
                }
                if (hook.exit != null) {
                    print(hook.exit.split(" ")[0]);
                }
            }
        }
    }

    private static void print(String target) {
        String[] names = target.split("\\.");
        Class<?> type = HookTable.targetClass(names[0]);
        boolean found = false;
        for (Method method : type.getMethods()) {
            found |= method.getName().equals(names[1]) && Modifier.isStatic(method.getModifiers());
        }
        System.out.println(target + (found && Modifier.isPublic(type.getModifiers()) ? " callable" : " missing"));
    }
}
