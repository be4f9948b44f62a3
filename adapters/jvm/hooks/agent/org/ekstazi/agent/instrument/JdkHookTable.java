package org.ekstazi.agent.instrument;

import static org.ekstazi.agent.instrument.HookTable.CACHE_EXIT;
import static org.ekstazi.agent.instrument.HookTable.STRING;
import static org.ekstazi.agent.instrument.HookTable.add;

/**
 * The hooks in the JDK. Each needs a check in the package {@code selftest}. The agent's tests enforce that by removing
 * one hook at a time.
 */
final class JdkHookTable {
    private static final boolean IS_WINDOWS = java.io.File.separatorChar == '\\';

    private JdkHookTable() {}

    static void fill() {
        files();
        resources();
        values();
        types();
        lines();
        outside();
        if (IS_WINDOWS) {
            windows();
        }
    }

    private static void windows() {
        add("sun/nio/fs/WindowsFileSystemProvider", "isHidden", "FileHooks.probe 0");
        add("sun/nio/ch/WindowsAsynchronousSocketChannelImpl", "implConnect", "OutsideHooks.address this 0");
        add("sun/nio/ch/WindowsAsynchronousSocketChannelImpl", "implWrite", "OutsideHooks.send this");
        // The map of the variables is a HashMap there, whose inherited methods call none of its own.
        String wrapper = "java/util/Collections$UnmodifiableMap";
        add(wrapper, "getOrDefault", "ValueHooks.variableIn this.m 0");
        add(wrapper, "size forEach", "ValueHooks.allVariablesIn this.m");
    }

    private static void files() {
        add("java/io/FileInputStream", "open", "FileHooks.read 0");
        add("java/io/FileOutputStream", "open", "FileHooks.output 0 1");
        add("java/io/RandomAccessFile", "open", "FileHooks.randomAccess 0 1");
        // The path is read from its field, since a subclass or a spy would notice a call.
        String file = "java/io/File";
        add(file, "exists isFile isDirectory canRead canWrite canExecute lastModified", "FileHooks.probe this.path");
        add(file, "setLastModified setReadOnly getTotalSpace", "FileHooks.probe this.path");
        add(file, "setReadable(ZZ setWritable(ZZ setExecutable(ZZ", "FileHooks.probe this.path");
        add(file, "getCanonicalPath", "FileHooks.resolve this.path");
        add(file, "length", "FileHooks.measure this.path");
        add(file, "list listFiles", "FileHooks.list this.path");
        add(file, "mkdir createNewFile", "FileHooks.create this.path");
        add(file, "delete", "FileHooks.remove this.path");
        add(file, "renameTo", "FileHooks.rename this.path 0.path");
        add("java/io/File$TempDirectory", "generateFile", "FileHooks.madeTemporary result");
        // Java 8 opens archives in native code, and every version opens native libraries there.
        add("java/util/zip/ZipFile", "<init>(Ljava/io/File;ILjava/nio/charset/Charset;", "FileHooks.read 0");
        add("java/lang/ClassLoader jdk/internal/loader/NativeLibraries", "loadLibrary0(Ljava/lang/Class;Ljava/io/File; loadLibrary(Ljava/lang/Class;Ljava/io/File;", "NativeHooks.library 0 1");

        String providers = "sun/nio/fs/UnixFileSystemProvider sun/nio/fs/WindowsFileSystemProvider";
        add(providers, "newByteChannel newFileChannel newAsynchronousFileChannel", "FileHooks.channel 0 1");
        add(providers, "checkAccess exists isDirectory isRegularFile isReadable isWritable isExecutable readSymbolicLink", "FileHooks.probe 0");
        add(providers, "getFileStore(Ljava/nio/file/Path;", "FileHooks.probe 0");
        add(providers, "isSameFile", "FileHooks.compare 0 1");
        add(providers, "readAttributes readAttributesIfExists getFileAttributeView", "FileHooks.measure 0");
        add(providers, "newDirectoryStream", "FileHooks.list 0");
        add(providers, "createDirectory", "FileHooks.create 0");
        add(providers, "implDelete", "FileHooks.remove 0");
        add(providers, "copy", "FileHooks.copy 0 1 2");
        add(providers, "move", "FileHooks.move 0 1 2");
        add(providers, "createLink", "FileHooks.hardLink 0 1");
        add(providers, "createSymbolicLink", "FileHooks.symbolicLink 0");
        String secure = "sun/nio/fs/UnixSecureDirectoryStream";
        add(secure, "newByteChannel(Ljava/nio/file/Path;", "FileHooks.channelIn this.ds 0 1");
        add(secure, "newDirectoryStream(Ljava/nio/file/Path;", "FileHooks.listIn this.ds 0");
        add(secure, "getFileAttributeViewImpl", "FileHooks.measureIn this.ds 0");
        add(secure, "implDelete", "FileHooks.removeIn this.ds 0");
        add(secure, "move(Ljava/nio/file/Path;", "FileHooks.moveIn this.ds 0 1 2");
        add("java/nio/file/FileTreeWalker", "getAttributes", "=WalkHooks.attributes 0");
        add("sun/nio/fs/UnixFileAttributes$UnixAsBasicFileAttributes sun/nio/fs/WindowsFileAttributes", "size", "WalkHooks.size this");
        add("sun/nio/fs/UnixPath sun/nio/fs/WindowsPath", "toRealPath register", "FileHooks.probe this");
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
        add("java/util/Properties", "load", "ParserHooks.properties 0");
        add("java/util/ResourceBundle", "getBundle" + STRING, "CacheHooks.enter 0" + CACHE_EXIT);
    }

    private static void values() {
        add("java/lang/System", "getenv" + STRING, "ValueHooks.variableOfSystem 0");
        add("java/lang/System", "getenv()", "ValueHooks.environment result");
        add("java/lang/ProcessBuilder", "environment()", "ValueHooks.environment result");
        String map = IS_WINDOWS ? "java/lang/ProcessEnvironment" : "java/lang/ProcessEnvironment$StringEnvironment";
        String view = IS_WINDOWS ? "java/lang/ProcessEnvironment$Checked" : "java/lang/ProcessEnvironment$String";
        add(map, "get containsKey", "ValueHooks.variable 0");
        add(map, "size containsValue", "ValueHooks.allVariables");
        add(view + "KeySet", "contains", "ValueHooks.variable 0");
        add(view + "KeySet " + view + "EntrySet " + view + "Values", "iterator size", "ValueHooks.allVariables");
        add(view + "EntrySet " + view + "Values", "contains", "ValueHooks.allVariables");
        add("java/lang/System", "setProperties", "- / ValueHooks.propertiesReplaced");
        String tables = "java/util/Properties java/util/Hashtable";
        add(tables, "getProperty get getOrDefault containsKey putIfAbsent computeIfAbsent remove", "ValueHooks.property this 0");
        // These methods write, but also return the old value.
        add(tables, "put replace merge compute computeIfPresent", "ValueHooks.property this 0");
        add(tables, "keys elements keySet values entrySet forEach contains containsValue toString clone", "ValueHooks.allProperties this");
    }

    private static void types() {
        String type = "java/lang/Class";
        add(type, "forName" + STRING, "TypeHooks.lookUp 0");
        add(type, "forName(Ljava/lang/Module;Ljava/lang/String;", "TypeHooks.lookUp 1");
        add("java/lang/ClassLoader", "loadClass" + STRING + ")", "TypeHooks.load 0");
        add(type, "getField getFields getDeclaredField getDeclaredFields", "TypeHooks.fields this");
        add(type, "getConstructor getConstructors getDeclaredConstructor getDeclaredConstructors newInstance", "TypeHooks.constructors this");
        add(type, "getClasses getDeclaredClasses getNestMembers", "TypeHooks.memberClasses this");
        add(type, "getMethods getRecordComponents", "TypeHooks.publicMethods this");
        add(type, "getDeclaredMethods", "TypeHooks.declaredMethods this");
        add(type, "getMethod", "TypeHooks.publicMethod this 0");
        add(type, "getDeclaredMethod", "TypeHooks.member this 0");
        add("java/lang/invoke/MethodHandles$Lookup", "resolveOrFail(BLjava/lang/Class;Ljava/lang/String;", "TypeHooks.member 1 2");
    }

    private static void lines() {
        add("java/lang/StackTraceElement", "getLineNumber getFileName toString equals hashCode", "LineNumberHooks.frame this.declaringClass");
        add("java/lang/NullPointerException", "getMessage", "LineNumberHooks.nullPointerMessage this");
    }

    private static void outside() {
        add("java/lang/ProcessImpl", "start([Ljava/lang/String;", "NativeHooks.beforeProcess 0 / NativeHooks.afterProcess");
        add("java/net/InetAddress", "getAllByName" + STRING + ")", "OutsideHooks.resolve 0");
        add("java/net/ServerSocket java/net/DatagramSocket sun/nio/ch/ServerSocketChannelImpl sun/nio/ch/DatagramChannelImpl "
                + "sun/nio/ch/AsynchronousServerSocketChannelImpl", "bind", "OutsideHooks.bind this / OutsideHooks.reportBindings");
        add("sun/nio/ch/Net", "connect(Ljava/net/ProtocolFamily;Ljava/io/FileDescriptor;Ljava/net/InetAddress;I", "OutsideHooks.connect 1 2 3");
        add("java/net/AbstractPlainSocketImpl", "doConnect", "OutsideHooks.connect this 0 1");
        add("sun/nio/ch/UnixDomainSockets", "connect(Ljava/io/FileDescriptor;", "OutsideHooks.address 0 1");
        add("java/net/DatagramSocket", "send", "OutsideHooks.address this 0");
        add("sun/nio/ch/DatagramChannelImpl", "send(Ljava/nio/ByteBuffer;Ljava/net/SocketAddress;)", "OutsideHooks.address this 1");
        add("java/net/AbstractPlainSocketImpl", "acquireFD", "OutsideHooks.send this");
        add("sun/nio/ch/SocketDispatcher", "write(Ljava/io/FileDescriptor; writev(Ljava/io/FileDescriptor;", "OutsideHooks.send 0");
    }
}
