package org.ekstazi.gradle;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.ekstazi.hook.Reflection;
import org.gradle.api.file.FileTree;
import org.gradle.api.file.FileVisitDetails;
import org.gradle.api.file.FileVisitor;
import org.gradle.api.file.ReproducibleFileVisitor;
import org.gradle.api.internal.tasks.testing.JvmTestExecutionSpec;

/** Shows a task's class files to Gradle's scan in a given order. Gradle hands them to its runners in that order. */
final class OrderedScan implements InvocationHandler {
    private final FileTree files;
    private final Map<String, Integer> ranks = new HashMap<>();

    private OrderedScan(FileTree files, List<String> classes) {
        this.files = files;
        for (String name : classes) {
            ranks.putIfAbsent(name, ranks.size());
        }
    }

    /** Puts these classes first, in this order. */
    static void install(JvmTestExecutionSpec spec, List<String> classes) throws ReflectiveOperationException {
        OrderedScan scan = new OrderedScan(spec.getCandidateClassFiles(), classes);
        Reflection.replace(spec, "candidateClassFiles", Proxy.newProxyInstance(FileTree.class.getClassLoader(), new Class<?>[] {FileTree.class}, scan));
    }

    @Override
    public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
        if (method.getName().equals("visit") && method.getParameterTypes()[0] == FileVisitor.class) {
            visit((FileVisitor) arguments[0]);
            return proxy;
        }
        return Reflection.forward(files, method, arguments);
    }

    private void visit(FileVisitor visitor) {
        List<FileVisitDetails> found = new ArrayList<>();
        files.visit(new ReproducibleFileVisitor() {
            @Override
            public boolean isReproducibleFileOrder() {
                return true;
            }

            @Override
            public void visitDir(FileVisitDetails folder) {
                visitor.visitDir(folder);
            }

            @Override
            public void visitFile(FileVisitDetails file) {
                // An archive unpacks an entry only while it is being visited.
                file.getFile();
                found.add(file);
            }
        });
        found.sort(Comparator.comparing(file -> ranks.getOrDefault(Request.className(file), ranks.size())));
        found.forEach(visitor::visitFile);
    }
}
