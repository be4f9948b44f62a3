package org.ekstazi.agent;

import static org.ekstazi.agent.HookTable.add;
import static org.ekstazi.agent.HookTable.require;

import java.util.HashMap;
import java.util.Map;

/**
 * The hooks in libraries and test frameworks. A row is required if a dependency or a failure would be lost without it.
 * Where one of the other rows fits nothing, a class is not seen to begin and depends on all that its JVM did, or a test
 * runs that could have been left out.
 */
final class LibraryHookTable {
    /** For public types of libraries, the classes with required hooks that must come with them. */
    static final Map<String, String[]> COMPANIONS = new HashMap<>();

    /** For classes that others replace under the same name, a field that only the library's own has. */
    static final Map<String, String> OWN_FIELDS = new HashMap<>();

    private static final String STRING = "(Ljava/lang/String;";

    private LibraryHookTable() {}

    static void fill() {
        springBoot();
        caches();
        runners();
        companions();
        require("io/netty/channel/unix/Socket io/grpc/netty/shaded/io/netty/channel/unix/Socket", "connect(Ljava/net/SocketAddress;", "OutsideHooks.address this 0");
    }

    private static void springBoot() {
        String source = "org/springframework/boot/context/properties/source/";
        String named = "(L" + source + "ConfigurationPropertyName;";
        require("org/springframework/boot/context/properties/bind/Binder", "bind" + named, "ValueHooks.relaxedName 0");
        require(source + "SpringIterableConfigurationPropertySource", "getConfigurationProperty" + named + " containsDescendantOf" + named, "ValueHooks.relaxedName 0");
        require("org/springframework/boot/info/InfoProperties", "get", "ValueHooks.stamp this 0");
        require("org/springframework/boot/info/InfoProperties", "iterator toPropertySource", "ValueHooks.allStamps this");
    }

    private static void caches() {
        String exit = " / CacheHooks.exit";
        require("org/springframework/test/context/cache/DefaultCacheAwareContextLoaderDelegate", "loadContext", "CacheHooks.enter 0" + exit);
        require("org/springframework/boot/test/context/AnnotatedClassFinder", "findFromPackage", "CacheHooks.enter name" + exit);
        require("org/springframework/cache/interceptor/CacheAspectSupport",
                "execute(Lorg/springframework/cache/interceptor/CacheOperationInvoker;Ljava/lang/Object;Ljava/lang/reflect/Method;", "CacheHooks.enter 2" + exit);
        require("org/testcontainers/DockerClientFactory", "client", "CacheHooks.enter name" + exit);
        add("org/testcontainers/DockerClientFactory", "isDockerAvailable getOrInitializeStrategy", "CacheHooks.enter name" + exit);
        require("org/springframework/beans/factory/support/DefaultSingletonBeanRegistry",
                "getSingleton" + STRING + "Lorg/springframework/beans/factory/ObjectFactory;", "CacheHooks.enterContainer this" + exit);
        require("org/slf4j/LoggerFactory", "performInitialization", "CacheHooks.enterLogging" + exit);
        OWN_FIELDS.put("org/slf4j/LoggerFactory", "INITIALIZATION_STATE");
        require("org/apache/logging/log4j/core/LoggerContext", "start", "CacheHooks.enterLogging" + exit);
    }

    private static void runners() {
        String launcher = "org/junit/platform/launcher/core/";
        add(launcher + "DefaultLauncher", "discover execute", "PlatformHooks.launch");
        add(launcher + "ExecutionListenerAdapter", "executionStarted", "PlatformHooks.started this 0");
        add(launcher + "ExecutionListenerAdapter", "executionSkipped", "PlatformHooks.skipped this 0");
        require(launcher + "ExecutionListenerAdapter", "executionFinished", "PlatformHooks.finished this 0 1");
        add("org/junit/platform/engine/support/hierarchical/NodeTestTask", "execute", "?PlatformHooks.enterNode this this.testDescriptor / Runners.leave");
        add("org/junit/vintage/engine/execution/RunnerExecutor", "execute", "?PlatformHooks.leaves 0");

        add("org/junit/runners/model/RunnerBuilder", "safeRunnerForClass", "JUnitHooks.build 0 / JUnitHooks.built result");
        add("org/junit/runners/Suite", "runChild(Lorg/junit/runner/Runner;", "?JUnitHooks.enterMember 0 / Runners.leave");
        add("org/junit/runners/BlockJUnit4ClassRunner", "runChild(Lorg/junit/runners/model/FrameworkMethod;", "?JUnitHooks.enterMethod this 0 / Runners.leave");
        add("org/junit/runner/JUnitCore", "run(Lorg/junit/runner/Runner;", "JUnitHooks.enterCore 0 / Runners.leave");
        require("org/junit/runner/notification/RunNotifier", "fireTestFailure", "JUnitHooks.failure 0");
        require("junit/framework/TestResult", "addError addFailure", "JUnitHooks.oldFailure");
        String surefire = "org/apache/maven/surefire/";
        add(surefire + "junit4/JUnit4Provider", "executeTestSet(Ljava/lang/Class;", "?JUnitHooks.leaves 0");
        add(surefire + "junit/JUnit3Provider", "executeTestSet(Ljava/lang/Class;", "?JUnitHooks.leaves 0");
        add(surefire + "junit/JUnit3Provider", "executeTestSet(L" + surefire + "junit/SurefireTestSet;", "?JUnitHooks.leavesSet 0");
        add(surefire + "junit/TestListenerInvocationHandler", "handleAddError handleAddFailure", "JUnitHooks.countedFailure");
        add(surefire + "junit4/JUnit4Provider", "execute(Ljava/lang/Class;", "JUnitHooks.enterClass 0 / Runners.leave");
        add(surefire + "junit/JUnitTestSetExecutor", "execute(Ljava/lang/Class;", "JUnitHooks.enterOldClass 0 / Runners.leave");
        add(surefire + "junit/JUnitTestSet", "execute", "JUnitHooks.enterOldClass this.testClass / Runners.leave");
        add(surefire + "junitplatform/JUnitPlatformProvider", "setOrdererIfMissing", "PlatformHooks.surefireOrders this 0 2");
        String gradle = "org/gradle/api/internal/tasks/testing/junit/";
        add(gradle + "JUnitTestClassExecutor", "execute" + STRING, "?JUnitHooks.leaves 0");
        add(gradle + "JUnitTestClassExecutor", "runTestClass" + STRING, "JUnitHooks.enterClass 0 / Runners.leave");
        add(gradle + "JUnitTestExecutor", "accept(Lorg/gradle/api/internal/tasks/testing/ClassTestDefinition;", "?JUnitHooks.leavesDefined 0");

        add("org/testng/TestNG", "run()", "TestNgHooks.run this");
        add("org/testng/internal/invokers/MethodInvocationHelper",
                "invokeDataProvider(Ljava/lang/Object;Ljava/lang/reflect/Method;Lorg/testng/ITestNGMethod;", "TestNgHooks.provideRows 2 / Runners.leave");
    }

    private static void companions() {
        String spring = "org.springframework.";
        comesWith(spring + "test.context.CacheAwareContextLoaderDelegate", spring + "test.context.cache.DefaultCacheAwareContextLoaderDelegate");
        comesWith(spring + "cache.interceptor.CacheInterceptor", spring + "cache.interceptor.CacheAspectSupport");
        comesWith(spring + "beans.factory.support.DefaultListableBeanFactory", spring + "beans.factory.support.DefaultSingletonBeanRegistry");
        comesWith(spring + "boot.info.BuildProperties", spring + "boot.info.InfoProperties");
        comesWith(spring + "boot.info.GitProperties", spring + "boot.info.InfoProperties");
        String properties = spring + "boot.context.properties.";
        comesWith(properties + "source.ConfigurationPropertySources", properties + "source.SpringIterableConfigurationPropertySource", properties + "bind.Binder");
        comesWith("io.netty.channel.unix.FileDescriptor", "io.netty.channel.unix.Socket");
    }

    private static void comesWith(String publicType, String... hookedClasses) {
        COMPANIONS.put(publicType, hookedClasses);
    }
}
