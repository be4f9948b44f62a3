package org.ekstazi.agent.selftest;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolFamily;
import java.net.Proxy;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.ByteBuffer;
import java.nio.channels.AsynchronousServerSocketChannel;
import java.nio.channels.AsynchronousSocketChannel;
import java.nio.channels.DatagramChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.ekstazi.agent.runtime.SelfTestLog;

/**
 * The self-test of the hooks for processes and servers. It starts no process and resolves no name, and it talks only to
 * sockets that it has bound on the loopback interface.
 */
final class OutsideChecks {
    private static final int TIMEOUT_MS = 5000;

    private OutsideChecks() {}

    static void run(SelfTestLog log, File folder, Set<String> loaded) throws Exception {
        if (loaded.contains("java.lang.ProcessBuilder")) {
            process(log, new File(folder, "absent"));
        }
        if (loaded.contains("java.net.InetAddress")) {
            names(log);
        }
        if (loaded.contains("java.net.Socket") || loaded.contains("java.net.ServerSocket")) {
            socket(log);
        }
        if (loaded.contains("java.nio.channels.SocketChannel") || loaded.contains("java.nio.channels.ServerSocketChannel")) {
            channel(log);
        }
        if (loaded.contains("java.nio.channels.AsynchronousSocketChannel") || loaded.contains("java.nio.channels.AsynchronousServerSocketChannel")) {
            asynchronousChannel(log);
        }
        if (loaded.contains("java.net.DatagramSocket") || loaded.contains("java.nio.channels.DatagramChannel")) {
            datagrams(log);
        }
        if (loaded.contains("java.net.UnixDomainSocketAddress")) {
            unixDomainSocket(log, new File(folder, "absent"));
        }
    }

    private static void process(SelfTestLog log, File absent) {
        try {
            // The input cannot be opened, so the JDK gives up before it forks.
            new ProcessBuilder(absent.getPath()).redirectInput(absent).start();
        } catch (IOException expected) {
            // Only the attempt matters.
        }
        log.expect("ProcessBuilder.start", "outside", "process:" + absent.getName());
    }

    private static void names(SelfTestLog log) throws IOException {
        String literal = "127.0.0.1";
        InetAddress.getAllByName(literal);
        log.expect("InetAddress.getAllByName", "resolve", literal);
        InetAddress.getByName(literal);
        log.expect("InetAddress.getByName", "resolve", literal);
    }

    private static void socket(SelfTestLog log) throws IOException {
        try (ServerSocket server = new ServerSocket(); Socket client = new Socket(Proxy.NO_PROXY)) {
            server.bind(anyPort());
            log.expect("ServerSocket.bind", "bind", "");
            client.connect(server.getLocalSocketAddress(), TIMEOUT_MS);
            log.expect("Socket.connect", "outside", nameOf(server.getLocalSocketAddress()));
            client.getOutputStream().write(0);
            log.expect("Socket.getOutputStream().write", "outside", nameOf(server.getLocalSocketAddress()));
        }
    }

    private static void channel(SelfTestLog log) throws IOException {
        try (ServerSocketChannel server = ServerSocketChannel.open(); SocketChannel client = SocketChannel.open()) {
            String name = nameOf(server.bind(anyPort()).getLocalAddress());
            log.expect("ServerSocketChannel.bind", "bind", "");
            client.socket().connect(server.getLocalAddress(), TIMEOUT_MS);
            log.expect("SocketChannel.connect", "outside", name);
            client.write(ByteBuffer.allocate(1));
            log.expect("SocketChannel.write", "outside", name);
            client.write(new ByteBuffer[] {ByteBuffer.allocate(1)});
            log.expect("SocketChannel.write", "outside", name);
        }
    }

    private static void asynchronousChannel(SelfTestLog log) throws Exception {
        try (AsynchronousServerSocketChannel server = AsynchronousServerSocketChannel.open();
                AsynchronousSocketChannel client = AsynchronousSocketChannel.open()) {
            String name = nameOf(server.bind(anyPort()).getLocalAddress());
            log.expect("AsynchronousServerSocketChannel.bind", "bind", "");
            client.connect(server.getLocalAddress()).get(TIMEOUT_MS, TimeUnit.MILLISECONDS);
            log.expect("AsynchronousSocketChannel.connect", "outside", name);
            client.write(ByteBuffer.allocate(1)).get(TIMEOUT_MS, TimeUnit.MILLISECONDS);
            log.expect("AsynchronousSocketChannel.write", "outside", name);
        }
    }

    private static void datagrams(SelfTestLog log) throws IOException {
        try (DatagramSocket socket = new DatagramSocket(null); DatagramChannel channel = DatagramChannel.open()) {
            socket.bind(anyPort());
            log.expect("DatagramSocket.bind", "bind", "");
            socket.send(new DatagramPacket(new byte[1], 1, socket.getLocalSocketAddress()));
            log.expect("DatagramSocket.send", "outside", nameOf(socket.getLocalSocketAddress()));
            channel.bind(anyPort());
            log.expect("DatagramChannel.bind", "bind", "");
            channel.send(ByteBuffer.allocate(1), channel.getLocalAddress());
            log.expect("DatagramChannel.send", "outside", nameOf(channel.getLocalAddress()));
        }
    }

    private static void unixDomainSocket(SelfTestLog log, File absent) throws ReflectiveOperationException {
        Object address = Class.forName("java.net.UnixDomainSocketAddress").getMethod("of", String.class).invoke(null, absent.getPath());
        Object opened;
        try {
            opened = SocketChannel.class.getMethod("open", ProtocolFamily.class).invoke(null, StandardProtocolFamily.valueOf("UNIX"));
        } catch (InvocationTargetException e) {
            // Where the system has no such sockets, no test can have used one.
            if (e.getCause() instanceof UnsupportedOperationException) {
                return;
            }
            throw e;
        }
        try (SocketChannel client = (SocketChannel) opened) {
            client.connect((SocketAddress) address);
        } catch (IOException expected) {
            // Only the attempt matters.
        }
        log.expect("SocketChannel.connect to a file", "outside", "server:" + address);
    }

    private static SocketAddress anyPort() {
        return new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    }

    private static String nameOf(SocketAddress address) {
        return "server:" + ((InetSocketAddress) address).getAddress().getHostAddress() + ":" + ((InetSocketAddress) address).getPort();
    }
}
