package org.ekstazi.maven;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.function.BiConsumer;
import org.apache.maven.execution.ExecutionEvent;
import org.apache.maven.execution.ExecutionListener;
import org.apache.maven.execution.MavenExecutionRequest;
import org.apache.maven.plugin.MojoExecution;
import org.ekstazi.hook.Reflection;

/**
 * Reports a mojo's ordinary failure, of which Maven tells no `MojoExecutionListener`. It wraps the build's own
 * `ExecutionListener`, because an `EventSpy` cannot be added once the build has started.
 */
final class MojoFailureListener implements InvocationHandler {
    private final ExecutionListener next;
    private final BiConsumer<MojoExecution, Throwable> consumer;

    static void report(MavenExecutionRequest request, BiConsumer<MojoExecution, Throwable> consumer) {
        Class<?>[] types = {ExecutionListener.class};
        MojoFailureListener handler = new MojoFailureListener(request.getExecutionListener(), consumer);
        request.setExecutionListener(
                (ExecutionListener) Proxy.newProxyInstance(types[0].getClassLoader(), types, handler));
    }

    private MojoFailureListener(ExecutionListener next, BiConsumer<MojoExecution, Throwable> consumer) {
        this.next = next;
        this.consumer = consumer;
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        if (method.getName().equals("mojoFailed")) {
            ExecutionEvent event = (ExecutionEvent) arguments[0];
            Throwable wrapper = event.getException();
            consumer.accept(event.getMojoExecution(), wrapper.getCause() == null ? wrapper : wrapper.getCause());
        }
        return next == null ? null : Reflection.forward(next, method, arguments);
    }
}
