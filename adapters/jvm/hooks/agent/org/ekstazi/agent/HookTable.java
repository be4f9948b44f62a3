package org.ekstazi.agent;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Every place outside the project that reports to the agent. A row that a version lacks has no effect on it. */
final class HookTable {
    private static final String STRING = "(Ljava/lang/String;";
    private static final Map<String, List<Hook>> HOOKS = new HashMap<>();

    static {
        files();
        resources();
        values();
        types();
        outside();
        caches();
        runners();
    }

    private HookTable() {}

    /** The hooks of the class with this internal name, or null. */
    static List<Hook> of(String className) {
        return HOOKS.get(className);
    }

    private static void files() {
        add("java/io/FileInputStream", "open", "FileHooks.read 0");
        add("java/io/FileOutputStream", "open", "FileHooks.output 0 1");
        add("java/io/RandomAccessFile", "open", "FileHooks.randomAccess 0 1");
        // The path is read from its field, since a subclass or a spy would notice a call.
        String file = "java/io/File";
        add(file, "exists isFile isDirectory canRead canWrite canExecute lastModified", "FileHooks.probe this.path");
        add(file, "length", "FileHooks.measure this.path");
        add(file, "list listFiles", "FileHooks.list this.path");
        add(file, "mkdir createNewFile", "FileHooks.create this.path");
        add(file, "delete", "FileHooks.remove this.path");
        add(file, "renameTo", "FileHooks.rename this.path 0.path");
        add(file, "createTempFile", "FileHooks.madeTemporary result");
        // Java 8 opens archives in native code, as every version does libraries.
        add("java/util/zip/ZipFile", "<init>(Ljava/io/File;ILjava/nio/charset/Charset;", "FileHooks.read 0");
        add("java/lang/ClassLoader jdk/internal/loader/NativeLibraries", "loadLibrary0(Ljava/lang/Class;Ljava/io/File; loadLibrary(Ljava/lang/Class;Ljava/io/File;", "FileHooks.read 1");

        String providers = "sun/nio/fs/AbstractFileSystemProvider sun/nio/fs/UnixFileSystemProvider sun/nio/fs/WindowsFileSystemProvider";
        add(providers, "newByteChannel newFileChannel newAsynchronousFileChannel", "FileHooks.channel 0 1");
        add(providers, "checkAccess exists isDirectory isRegularFile isReadable isWritable isExecutable readSymbolicLink", "FileHooks.probe 0");
        add(providers, "readAttributes readAttributesIfExists getFileAttributeView", "FileHooks.measure 0");
        add(providers, "newDirectoryStream", "FileHooks.list 0");
        add(providers, "createDirectory", "FileHooks.create 0");
        add(providers, "implDelete", "FileHooks.remove 0");
        add(providers, "copy", "FileHooks.copy 0 1 2");
        add(providers, "move", "FileHooks.move 0 1 2");
        add(providers, "createLink", "FileHooks.hardLink 0 1");
        add(providers, "createSymbolicLink", "FileHooks.symbolicLink 0");
        add("java/nio/file/Files", "find", "FileHooks.find");
        add("sun/nio/fs/UnixPath sun/nio/fs/WindowsPath", "toRealPath", "FileHooks.probe this");
    }

    private static void resources() {
        add("java/lang/ClassLoader", "getResource getResources", "FileHooks.resource 0");
        String loaders = "java/net/URLClassLoader jdk/internal/loader/BuiltinClassLoader";
        add(loaders, "findResource" + STRING + ") findResources", "FileHooks.resource 0");
        add(loaders, "findResource" + STRING + "Ljava/lang/String; findResourceAsStream", "FileHooks.resource 1");
        add("java/util/zip/ZipFile", "getInputStream", "FileHooks.zipEntry this 0");
        add("java/util/zip/ZipFile java/util/jar/JarFile", "getEntry" + STRING + ")", "FileHooks.zipLookUp this 0");
        add("java/util/zip/ZipFile java/util/jar/JarFile", "entries stream versionedStream", "FileHooks.zipEntries this");
        add("java/lang/Package", "getImplementationVersion getImplementationTitle getImplementationVendor getSpecificationVersion", "FileHooks.manifest this");
    }

    private static void values() {
        add("java/lang/System", "getenv" + STRING, "ValueHooks.variable 0");
        add("java/lang/ProcessEnvironment$StringEnvironment", "get containsKey", "ValueHooks.variable 0");
        add("java/lang/ProcessEnvironment$StringEnvironment", "size containsValue", "ValueHooks.allVariables");
        add("java/lang/ProcessEnvironment$StringKeySet", "contains", "ValueHooks.variable 0");
        add("java/lang/ProcessEnvironment$StringKeySet java/lang/ProcessEnvironment$StringEntrySet java/lang/ProcessEnvironment$StringValues",
                "iterator", "ValueHooks.allVariables");
        add("java/lang/System", "setProperties", "- / ValueHooks.propertiesReplaced");
        String tables = "java/util/Properties java/util/Hashtable";
        add(tables, "getProperty get getOrDefault containsKey putIfAbsent computeIfAbsent", "ValueHooks.property this 0");
        add(tables, "keys elements keySet values entrySet forEach contains containsValue toString clone", "ValueHooks.allProperties this");

        String source = "org/springframework/boot/context/properties/source/";
        String named = "(L" + source + "ConfigurationPropertyName;";
        add("org/springframework/boot/context/properties/bind/Binder", "bind" + named, "ValueHooks.relaxedName 0");
        add(source + "SpringIterableConfigurationPropertySource", "getConfigurationProperty" + named + " containsDescendantOf" + named, "ValueHooks.relaxedName 0");
        add("org/springframework/boot/info/InfoProperties", "get", "ValueHooks.stamp this 0");
        add("org/springframework/boot/info/InfoProperties", "iterator toPropertySource", "ValueHooks.allStamps this");
    }

    private static void types() {
        String type = "java/lang/Class";
        add(type, "forName" + STRING, "TypeHooks.lookUp 0");
        add(type, "forName(Ljava/lang/Module;Ljava/lang/String;", "TypeHooks.lookUp 1");
        add("java/lang/ClassLoader", "loadClass" + STRING + ")", "TypeHooks.lookUp 0");
        add(type, "getMethod", "TypeHooks.reflectOnMethod this 0");
        add(type, "getMethods getDeclaredMethod getDeclaredMethods getField getFields getDeclaredField getDeclaredFields getConstructor "
                + "getConstructors getDeclaredConstructor getDeclaredConstructors getClasses getDeclaredClasses getRecordComponents "
                + "getNestMembers newInstance", "TypeHooks.reflect this");
        add("java/lang/invoke/MethodHandles$Lookup", "resolveOrFail(BLjava/lang/Class;", "TypeHooks.reflect 1");
    }

    private static void outside() {
        add("java/lang/ProcessImpl", "start([Ljava/lang/String;", "OutsideHooks.process 0");
        add("java/net/InetAddress", "getAllByName" + STRING + ")", "OutsideHooks.resolve 0");
        add("java/net/ServerSocket java/net/DatagramSocket sun/nio/ch/ServerSocketChannelImpl sun/nio/ch/DatagramChannelImpl "
                + "sun/nio/ch/AsynchronousServerSocketChannelImpl", "bind", "OutsideHooks.bind this");
        add("sun/nio/ch/Net", "connect(Ljava/net/ProtocolFamily;Ljava/io/FileDescriptor;Ljava/net/InetAddress;I", "OutsideHooks.connect 1 2 3");
        add("java/net/AbstractPlainSocketImpl", "doConnect", "OutsideHooks.connect this 0 1");
        add("sun/nio/ch/UnixDomainSockets", "connect(Ljava/io/FileDescriptor;", "OutsideHooks.address 0 1");
        add("java/net/DatagramSocket", "send", "OutsideHooks.address this 0");
        add("sun/nio/ch/DatagramChannelImpl", "send(Ljava/nio/ByteBuffer;Ljava/net/SocketAddress;)", "OutsideHooks.address this 1");
        add("io/netty/channel/unix/Socket", "connect(Ljava/net/SocketAddress;", "OutsideHooks.address this 0");
        add("java/net/AbstractPlainSocketImpl", "acquireFD", "OutsideHooks.talk this");
        add("sun/nio/ch/SocketDispatcher", "write(Ljava/io/FileDescriptor; writev(Ljava/io/FileDescriptor;", "OutsideHooks.talk 0");
    }

    private static void caches() {
        String exit = " / CacheHooks.exit";
        add("java/util/ResourceBundle", "getBundle" + STRING, "CacheHooks.enter 0" + exit);
        add("java/util/ListResourceBundle", "handleGetObject getKeys handleKeySet", "CacheHooks.enterBundle this" + exit);
        add("org/springframework/test/context/cache/DefaultCacheAwareContextLoaderDelegate", "loadContext", "CacheHooks.enter 0" + exit);
        add("org/springframework/boot/test/context/AnnotatedClassFinder", "findFromPackage", "CacheHooks.enter name" + exit);
        add("org/springframework/cache/interceptor/CacheAspectSupport",
                "execute(Lorg/springframework/cache/interceptor/CacheOperationInvoker;Ljava/lang/Object;Ljava/lang/reflect/Method;", "CacheHooks.enter 2" + exit);
        add("org/testcontainers/DockerClientFactory", "isDockerAvailable client getOrInitializeStrategy", "CacheHooks.enter name" + exit);
        add("org/springframework/beans/factory/support/DefaultSingletonBeanRegistry",
                "getSingleton" + STRING + "Lorg/springframework/beans/factory/ObjectFactory;", "CacheHooks.enterContainer this" + exit);
        add("org/slf4j/LoggerFactory", "performInitialization", "CacheHooks.enterLogging" + exit);
        add("org/apache/logging/log4j/core/LoggerContext", "start", "CacheHooks.enterLogging" + exit);
    }

    private static void runners() {
        String launcher = "org/junit/platform/launcher/core/";
        add(launcher + "DefaultLauncher", "discover execute", "PlatformHooks.launch");
        add(launcher + "ExecutionListenerAdapter", "executionStarted", "PlatformHooks.started this 0");
        add(launcher + "ExecutionListenerAdapter", "executionSkipped", "PlatformHooks.skipped this 0");
        add(launcher + "ExecutionListenerAdapter", "executionFinished", "PlatformHooks.finished this 0 1");
        add("org/junit/platform/engine/support/hierarchical/NodeTestTask", "execute", "?PlatformHooks.enterNode this this.testDescriptor / Runners.leave");
        add("org/junit/vintage/engine/execution/RunnerExecutor", "execute", "?PlatformHooks.leaves 0");

        add("org/junit/runners/model/RunnerBuilder", "safeRunnerForClass", "JUnitHooks.build 0 / JUnitHooks.built result");
        add("org/junit/runners/Suite", "runChild(Lorg/junit/runner/Runner;", "?JUnitHooks.enterMember 0 / Runners.leave");
        add("org/junit/runners/BlockJUnit4ClassRunner", "runChild(Lorg/junit/runners/model/FrameworkMethod;", "?JUnitHooks.enterMethod this 0 / Runners.leave");
        add("org/junit/runner/JUnitCore", "run(Lorg/junit/runner/Runner;", "JUnitHooks.enterCore 0 / Runners.leave");
        add("org/junit/runner/notification/RunNotifier", "fireTestFailure", "JUnitHooks.failure 0");
        add("junit/framework/TestResult", "addError addFailure", "JUnitHooks.oldFailure");
        String surefire = "org/apache/maven/surefire/";
        add(surefire + "junit4/JUnit4Provider", "executeTestSet(Ljava/lang/Class;", "?JUnitHooks.leaves 0");
        add(surefire + "junit/JUnit3Provider", "executeTestSet(Ljava/lang/Class;", "?JUnitHooks.leaves 0");
        add(surefire + "junit/JUnit3Provider", "executeTestSet(L" + surefire + "junit/SurefireTestSet;", "?JUnitHooks.leavesSet 0");
        add(surefire + "junit/TestListenerInvocationHandler", "handleAddError handleAddFailure", "JUnitHooks.countedFailure");
        add(surefire + "junit4/JUnit4Provider", "execute(Ljava/lang/Class;", "JUnitHooks.enterClass 0 / Runners.leave");
        add(surefire + "junit/JUnitTestSetExecutor", "execute(Ljava/lang/Class;", "JUnitHooks.enterOldClass 0 / Runners.leave");
        add(surefire + "junit/JUnitTestSet", "execute", "JUnitHooks.enterOldClass this.testClass / Runners.leave");
        String gradle = "org/gradle/api/internal/tasks/testing/junit/";
        add(gradle + "JUnitTestClassExecutor", "execute" + STRING, "?JUnitHooks.leaves 0");
        add(gradle + "JUnitTestClassExecutor", "runTestClass" + STRING, "JUnitHooks.enterClass 0 / Runners.leave");
        add(gradle + "JUnitTestExecutor", "accept(Lorg/gradle/api/internal/tasks/testing/ClassTestDefinition;", "?JUnitHooks.leavesDefined 0");

        add("org/testng/TestNG", "run()", "TestNgHooks.run this");
    }

    private static void add(String classes, String methods, String calls) {
        for (String name : classes.split(" ")) {
            if (!HOOKS.containsKey(name)) {
                HOOKS.put(name, new ArrayList<Hook>());
            }
            for (String method : methods.split(" ")) {
                HOOKS.get(name).add(new Hook(method, calls));
            }
        }
    }
}
