package org.ekstazi.agent.instrument;

import static org.ekstazi.agent.instrument.HookTable.CACHE_EXIT;
import static org.ekstazi.agent.instrument.HookTable.add;
import static org.ekstazi.agent.instrument.HookTable.require;

/** The hooks in the frameworks that start an application once for many tests, and in its servers. */
final class ApplicationHookTable {
    private static final String EXIT = " / ApplicationHooks.exit";

    private ApplicationHookTable() {}

    static void fill() {
        quarkus();
        requests();
    }

    private static void quarkus() {
        String junit = "io/quarkus/test/junit/";
        require(junit + "QuarkusTestExtension", "ensureStarted", "ApplicationHooks.enter" + CACHE_EXIT);
        add(junit + "QuarkusMainTestExtension", "ensurePrepared", "ApplicationHooks.enter" + CACHE_EXIT);
        add(junit + "classloading/FacadeClassLoader", "getOrCreateBaseClassLoader getQuarkusClassLoader", "ApplicationHooks.enter" + CACHE_EXIT);
        add("io/quarkus/test/common/TestClassIndexer", "readIndex", "ApplicationHooks.enter" + CACHE_EXIT);
        add(junit + "QuarkusTestExtensionState", "close", "ApplicationHooks.enter" + CACHE_EXIT);
        require("io/quarkus/arc/impl/AbstractSharedContext", "createInstanceHandle", "ApplicationHooks.enterBean 0" + EXIT);
        require("io/quarkus/cache/runtime/CacheResultInterceptor", "intercept", "ApplicationHooks.enter" + CACHE_EXIT);
        LibraryHookTable.REQUIRED_CLASSES.put("io.quarkus.arc.impl.ArcContainerImpl", new String[] {"io.quarkus.arc.impl.AbstractSharedContext"});
    }

    /** Without one of these rows, the work for a request counts for all users of the application. */
    private static void requests() {
        String request = "ApplicationHooks.enterRequest" + EXIT;
        add("jakarta/servlet/http/HttpServlet javax/servlet/http/HttpServlet", "service", request);
        add("org/apache/catalina/core/ApplicationFilterChain", "doFilter", request);
        add("io/vertx/ext/web/impl/RouteState", "handleContext", request);
        add("io/quarkus/resteasy/runtime/standalone/VertxRequestHandler", "dispatch", request);
        add("org/jboss/resteasy/reactive/common/core/AbstractResteasyReactiveContext", "run", request);
    }
}
