package org.ekstazi.maven;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import org.ekstazi.hook.Reflection;

/**
 * Wraps a mojo's logger. It mutes the mojo while the extension calls its methods, so that warnings are not repeated. It
 * also keeps the last error, which is the only sign of a crash when failures are ignored.
 */
final class MojoLog implements InvocationHandler {
    volatile boolean muted;
    volatile String lastError;

    private final Object logger;

    static MojoLog install(Object mojo) throws ReflectiveOperationException {
        Object console = Reflection.call(mojo, "getConsoleLogger");
        for (Field field : console.getClass().getDeclaredFields()) {
            Class<?> type = field.getType();
            if (type.isInterface() && !Modifier.isStatic(field.getModifiers())) {
                field.setAccessible(true);
                MojoLog log = new MojoLog(field.get(console));
                field.set(console, Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, log));
                return log;
            }
        }
        throw new NoSuchFieldException("the logger of " + console.getClass().getName());
    }

    private MojoLog(Object logger) {
        this.logger = logger;
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        if (muted && method.getReturnType() == void.class) {
            return null;
        }
        if (method.getName().equals("error")) {
            lastError = String.valueOf(arguments[0]);
        }
        return Reflection.forward(logger, method, arguments);
    }
}
