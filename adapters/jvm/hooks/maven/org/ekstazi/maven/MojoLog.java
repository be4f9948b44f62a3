package org.ekstazi.maven;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;

/**
 * Stands between a mojo and its logger. It keeps our questions from repeating the mojo's warnings, and it hears the
 * last error, which is the only word of a crash where failures are ignored.
 */
final class MojoLog implements InvocationHandler {
    volatile boolean muted;
    volatile String lastError;

    private final Object logger;

    static MojoLog install(Object mojo) throws ReflectiveOperationException {
        Object console = Members.call(mojo, "getConsoleLogger");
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
        try {
            return method.invoke(logger, arguments);
        } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
        }
    }
}
