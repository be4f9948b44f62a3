package org.ekstazi.agent;

import java.io.File;
import java.io.IOException;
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

/**
 * The proofs of the hooks for processes and servers. They start no process and resolve no name, and they talk only to
 * sockets that they have bound on the loopback interface.
 */
final class OutsideProofs {
    private static final int TIMEOUT_MS = 5000;

    private OutsideProofs() {}

    static void run(Witness witness, File folder, Set<String> loaded) throws Exception {
        if (loaded.contains("java.lang.ProcessBuilder")) {
            process(witness, new File(folder, "absent"));
        }
        if (loaded.contains("java.net.InetAddress")) {
            names(witness);
        }
        if (loaded.contains("java.net.Socket") || loaded.contains("java.net.ServerSocket")) {
            socket(witness);
        }
        if (loaded.contains("java.nio.channels.SocketChannel") || loaded.contains("java.nio.channels.ServerSocketChannel")) {
            channel(witness);
        }
        if (loaded.contains("java.nio.channels.AsynchronousSocketChannel") || loaded.contains("java.nio.channels.AsynchronousServerSocketChannel")) {
            asynchronousChannel(witness);
        }
        if (loaded.contains("java.net.DatagramSocket") || loaded.contains("java.nio.channels.DatagramChannel")) {
            datagrams(witness);
        }
        if (loaded.contains("java.net.UnixDomainSocketAddress")) {
            unixDomainSocket(witness, new File(folder, "absent"));
        }
    }

    private static void process(Witness witness, File absent) {
        try {
            // The input cannot be opened, so the JDK gives up before it forks.
            new ProcessBuilder(absent.getPath()).redirectInput(absent).start();
        } catch (IOException expected) {
            // Only the attempt matters.
        }
        witness.expect("ProcessBuilder.start", "outside", "process:" + absent.getName());
    }

    private static void names(Witness witness) throws IOException {
        String literal = "127.0.0.1";
        InetAddress.getAllByName(literal);
        witness.expect("InetAddress.getAllByName", "resolve", literal);
        InetAddress.getByName(literal);
        witness.expect("InetAddress.getByName", "resolve", literal);
    }

    private static void socket(Witness witness) throws IOException {
        try (ServerSocket server = new ServerSocket(); Socket client = new Socket(Proxy.NO_PROXY)) {
            server.bind(anyPort());
            witness.expect("ServerSocket.bind", "bind", "");
            client.connect(server.getLocalSocketAddress(), TIMEOUT_MS);
            witness.expect("Socket.connect", "outside", nameOf(server.getLocalSocketAddress()));
            client.getOutputStream().write(0);
            witness.expect("Socket.getOutputStream().write", "outside", nameOf(server.getLocalSocketAddress()));
        }
    }

    private static void channel(Witness witness) throws IOException {
        try (ServerSocketChannel server = ServerSocketChannel.open(); SocketChannel client = SocketChannel.open()) {
            String name = nameOf(server.bind(anyPort()).getLocalAddress());
            witness.expect("ServerSocketChannel.bind", "bind", "");
            client.socket().connect(server.getLocalAddress(), TIMEOUT_MS);
            witness.expect("SocketChannel.connect", "outside", name);
            client.write(ByteBuffer.allocate(1));
            witness.expect("SocketChannel.write", "outside", name);
            client.write(new ByteBuffer[] {ByteBuffer.allocate(1)});
            witness.expect("SocketChannel.write", "outside", name);
        }
    }

    private static void asynchronousChannel(Witness witness) throws Exception {
        try (AsynchronousServerSocketChannel server = AsynchronousServerSocketChannel.open();
                AsynchronousSocketChannel client = AsynchronousSocketChannel.open()) {
            String name = nameOf(server.bind(anyPort()).getLocalAddress());
            witness.expect("AsynchronousServerSocketChannel.bind", "bind", "");
            client.connect(server.getLocalAddress()).get(TIMEOUT_MS, TimeUnit.MILLISECONDS);
            witness.expect("AsynchronousSocketChannel.connect", "outside", name);
        }
    }

    private static void datagrams(Witness witness) throws IOException {
        try (DatagramSocket socket = new DatagramSocket(null); DatagramChannel channel = DatagramChannel.open()) {
            socket.bind(anyPort());
            witness.expect("DatagramSocket.bind", "bind", "");
            socket.send(new DatagramPacket(new byte[1], 1, socket.getLocalSocketAddress()));
            witness.expect("DatagramSocket.send", "outside", nameOf(socket.getLocalSocketAddress()));
            channel.bind(anyPort());
            witness.expect("DatagramChannel.bind", "bind", "");
            channel.send(ByteBuffer.allocate(1), channel.getLocalAddress());
            witness.expect("DatagramChannel.send", "outside", nameOf(channel.getLocalAddress()));
        }
    }

    private static void unixDomainSocket(Witness witness, File absent) throws ReflectiveOperationException {
        Object address = Class.forName("java.net.UnixDomainSocketAddress").getMethod("of", String.class).invoke(null, absent.getPath());
        Object opened = SocketChannel.class.getMethod("open", ProtocolFamily.class).invoke(null, StandardProtocolFamily.valueOf("UNIX"));
        try (SocketChannel client = (SocketChannel) opened) {
            client.connect((SocketAddress) address);
        } catch (IOException expected) {
            // Only the attempt matters.
        }
        witness.expect("SocketChannel.connect to a file", "outside", "server:" + address);
    }

    private static SocketAddress anyPort() {
        return new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    }

    private static String nameOf(SocketAddress address) {
        return "server:" + ((InetSocketAddress) address).getAddress().getHostAddress() + ":" + ((InetSocketAddress) address).getPort();
    }
}
