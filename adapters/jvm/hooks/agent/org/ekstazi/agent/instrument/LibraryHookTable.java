package org.ekstazi.agent.instrument;

import static org.ekstazi.agent.instrument.HookTable.CACHE_EXIT;
import static org.ekstazi.agent.instrument.HookTable.STRING;
import static org.ekstazi.agent.instrument.HookTable.add;
import static org.ekstazi.agent.instrument.HookTable.require;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The hooks in libraries and test frameworks. A row is required if a dependency or a failure would be lost without it.
 * If an optional row matches no method, only precision is lost: a class is not seen to begin and depends on all that
 * its JVM did, or a test runs that could have been skipped.
 */
final class LibraryHookTable {
    /** For a library's public type, the classes with required hooks that the same library must contain. */
    static final Map<String, String[]> REQUIRED_CLASSES = new HashMap<>();

    /** For a class that other libraries replace under the same name, a field that only the original has. */
    static final Map<String, String> MARKER_FIELDS = new HashMap<>();

    private LibraryHookTable() {}

    static void fill() {
        springBoot();
        parsers();
        caches();
        runners();
        requiredClasses();
        // The self-test cannot call this part of the JDK, which needs options and prints warnings.
        require("jdk/internal/foreign/abi/NativeEntryPoint jdk/internal/invoke/NativeEntryPoint", "make", "NativeHooks.foreignFunction");
        require("jdk/internal/loader/RawNativeLibraries", "load" + STRING, "NativeHooks.foreignFunction");
    }

    /**
     * The hook of a class that is the native socket of some copy of Netty, or null. The witness would see the connection
     * too, but not for which test it was made.
     */
    static List<Hook> ofNettySocket(String className) {
        return className.endsWith("/channel/unix/Socket")
                ? Collections.singletonList(new Hook("connect(Ljava/net/SocketAddress;", "OutsideHooks.address this 0", false))
                : null;
    }

    private static void springBoot() {
        String source = "org/springframework/boot/context/properties/source/";
        String named = "(L" + source + "ConfigurationPropertyName;";
        require("org/springframework/boot/context/properties/bind/Binder", "bind" + named, "ValueHooks.relaxedName 0");
        require(source + "SpringIterableConfigurationPropertySource", "getConfigurationProperty" + named + " containsDescendantOf" + named, "ValueHooks.relaxedName 0");
        require("org/springframework/boot/info/InfoProperties", "get", "ValueHooks.stamp this 0");
        require("org/springframework/boot/info/InfoProperties", "iterator toPropertySource", "ValueHooks.allStamps this");
    }

    private static void parsers() {
        String boot = "org/springframework/boot/";
        add(boot + "env/OriginTrackedPropertiesLoader$CharacterReader", "read", "ParserHooks.properties this.reader");
        String ownLook = "ParserHooks.enterParser / ParserHooks.exitParser";
        add(boot + "env/OriginTrackedPropertiesLoader", "isNewDocument", ownLook);
        add(boot + "env/OriginTrackedYamlLoader$OriginTrackingConstructor", "getOrigin", ownLook);
        add(boot + "origin/TextResourceOrigin$Location", "getLine getColumn toString", "ParserHooks.position");
        add("io/smallrye/config/ConfigValueConfigSource$ConfigValueProperties io/smallrye/config/ConfigValueProperties", "load", "ParserHooks.properties 0");
        add("io/smallrye/config/ConfigValue", "getLineNumber getLocation toString", "ParserHooks.position");
        add("io/quarkus/runtime/configuration/QuarkusConfigValue$Substitution", "serialize deserialize", ownLook);
        String jackson = "com/fasterxml/jackson/";
        add(jackson + "dataformat/yaml/YAMLParser", "nextToken", ownLook);
        add(jackson + "dataformat/yaml/YAMLParser", "_locationFor", "ParserHooks.exitParser");
        add(jackson + "core/json/JsonReadContext", "startLocation getStartLocation", "ParserHooks.yamlPosition");
        String yaml = "org/yaml/snakeyaml/";
        add(yaml + "reader/StreamReader", "<init>(Ljava/io/Reader;", "ParserHooks.yaml 0");
        add(yaml + "error/Mark", "getLine getColumn getIndex getBuffer getPointer get_snippet toString", "ParserHooks.yamlPosition");
        add(yaml + "LoaderOptions " + yaml + "scanner/ScannerImpl", "setProcessComments setParseComments", "ParserHooks.keepComments 0");
    }

    private static void caches() {
        // Spring keeps whole lists of methods, and hands them to any caller. Versions without this method keep none.
        add("org/springframework/util/ReflectionUtils", "getDeclaredMethods(Ljava/lang/Class;", "TypeHooks.declaredMethods 0");
        require("org/springframework/test/context/cache/DefaultCacheAwareContextLoaderDelegate", "loadContext", "CacheHooks.enter 0" + CACHE_EXIT);
        require("org/springframework/boot/test/context/AnnotatedClassFinder", "findFromPackage", "CacheHooks.enter name" + CACHE_EXIT);
        require("org/springframework/cache/interceptor/CacheAspectSupport",
                "execute(Lorg/springframework/cache/interceptor/CacheOperationInvoker;Ljava/lang/Object;Ljava/lang/reflect/Method;", "CacheHooks.enter 2" + CACHE_EXIT);
        require("org/testcontainers/DockerClientFactory", "client", "CacheHooks.enter name" + CACHE_EXIT);
        add("org/testcontainers/DockerClientFactory", "isDockerAvailable getOrInitializeStrategy", "CacheHooks.enter name" + CACHE_EXIT);
        require("org/springframework/beans/factory/support/DefaultSingletonBeanRegistry",
                "getSingleton" + STRING + "Lorg/springframework/beans/factory/ObjectFactory;", "CacheHooks.enterContainer this" + CACHE_EXIT);
        require("org/slf4j/LoggerFactory", "performInitialization", "CacheHooks.enterLogging" + CACHE_EXIT);
        MARKER_FIELDS.put("org/slf4j/LoggerFactory", "INITIALIZATION_STATE");
        require("org/apache/logging/log4j/core/LoggerContext", "start", "CacheHooks.enterLogging" + CACHE_EXIT);
    }

    private static void runners() {
        String launcher = "org/junit/platform/launcher/core/";
        add(launcher + "DefaultLauncher", "discover execute", "JUnitPlatformHooks.launch");
        add(launcher + "ExecutionListenerAdapter", "executionStarted", "JUnitPlatformHooks.started this 0");
        add(launcher + "ExecutionListenerAdapter", "executionSkipped", "JUnitPlatformHooks.skipped this 0");
        require(launcher + "ExecutionListenerAdapter", "executionFinished", "JUnitPlatformHooks.finished this 0 1");
        add("org/junit/platform/engine/support/hierarchical/NodeTestTask", "execute", "?JUnitPlatformHooks.enterNode this this.testDescriptor / RunnerEvents.leave");
        add("org/junit/vintage/engine/execution/RunnerExecutor", "execute", "?JUnitPlatformHooks.defers 0");

        add("org/junit/runners/model/RunnerBuilder", "safeRunnerForClass", "JUnitHooks.build 0 / JUnitHooks.built result");
        add("org/junit/runners/Suite", "runChild(Lorg/junit/runner/Runner;", "?JUnitHooks.enterMember 0 / RunnerEvents.leave");
        add("org/junit/runners/BlockJUnit4ClassRunner", "runChild(Lorg/junit/runners/model/FrameworkMethod;", "?JUnitHooks.enterMethod this 0 / RunnerEvents.leave");
        add("org/junit/runner/JUnitCore", "run(Lorg/junit/runner/Runner;", "JUnitHooks.enterCore 0 / RunnerEvents.leave");
        require("org/junit/runner/notification/RunNotifier", "fireTestFailure", "JUnitHooks.failure 0");
        require("junit/framework/TestResult", "addError addFailure", "JUnitHooks.junit3Failure");
        String surefire = "org/apache/maven/surefire/";
        add(surefire + "junit4/JUnit4Provider", "executeTestSet(Ljava/lang/Class;", "?JUnitHooks.defers 0");
        add(surefire + "junit/JUnit3Provider", "executeTestSet(Ljava/lang/Class;", "?JUnitHooks.defers 0");
        add(surefire + "junit/JUnit3Provider", "executeTestSet(L" + surefire + "junit/SurefireTestSet;", "?JUnitHooks.defersTestSet 0");
        add(surefire + "junit/TestListenerInvocationHandler", "handleAddError handleAddFailure", "JUnitHooks.countedFailure");
        add(surefire + "junit4/JUnit4Provider", "execute(Ljava/lang/Class;", "JUnitHooks.enterClass 0 / RunnerEvents.leave");
        add(surefire + "junit/JUnitTestSetExecutor", "execute(Ljava/lang/Class;", "JUnitHooks.enterJUnit3Class 0 / RunnerEvents.leave");
        add(surefire + "junit/JUnitTestSet", "execute", "JUnitHooks.enterJUnit3Class this.testClass / RunnerEvents.leave");
        add(surefire + "junitplatform/JUnitPlatformProvider", "setOrdererIfMissing", "JUnitPlatformHooks.surefireOrders this 0 2");
        String gradle = "org/gradle/api/internal/tasks/testing/junit/";
        add(gradle + "JUnitTestClassExecutor", "execute" + STRING, "?JUnitHooks.defers 0");
        add(gradle + "JUnitTestClassExecutor", "runTestClass" + STRING, "JUnitHooks.enterClass 0 / RunnerEvents.leave");
        add(gradle + "JUnitTestExecutor", "accept(Lorg/gradle/api/internal/tasks/testing/ClassTestDefinition;", "?JUnitHooks.defersDefinition 0");

        add("org/testng/TestNG", "run()", "TestNgHooks.run this");
        add("org/testng/internal/invokers/MethodInvocationHelper",
                "invokeDataProvider(Ljava/lang/Object;Ljava/lang/reflect/Method;Lorg/testng/ITestNGMethod;", "TestNgHooks.enterDataProvider 2 / RunnerEvents.leave");
    }

    private static void requiredClasses() {
        String spring = "org.springframework.";
        comesWith(spring + "test.context.CacheAwareContextLoaderDelegate", spring + "test.context.cache.DefaultCacheAwareContextLoaderDelegate");
        comesWith(spring + "cache.interceptor.CacheInterceptor", spring + "cache.interceptor.CacheAspectSupport");
        comesWith(spring + "beans.factory.support.DefaultListableBeanFactory", spring + "beans.factory.support.DefaultSingletonBeanRegistry");
        comesWith(spring + "boot.info.BuildProperties", spring + "boot.info.InfoProperties");
        comesWith(spring + "boot.info.GitProperties", spring + "boot.info.InfoProperties");
        String properties = spring + "boot.context.properties.";
        comesWith(properties + "source.ConfigurationPropertySources", properties + "source.SpringIterableConfigurationPropertySource", properties + "bind.Binder");
    }

    private static void comesWith(String publicType, String... hookedClasses) {
        REQUIRED_CLASSES.put(publicType, hookedClasses);
    }
}
