package org.ekstazi.agent.jdk;

import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.ServerSocket;
import java.net.SocketAddress;
import java.nio.channels.NetworkChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.ekstazi.agent.runtime.Collector;
import org.ekstazi.agent.runtime.Instructions;
import org.ekstazi.agent.runtime.Recorder;
import org.ekstazi.agent.runtime.SelfTestLog;
import org.ekstazi.agent.runtime.ThreadState;
import org.ekstazi.agent.runtime.Witness;
import org.ekstazi.agent.util.WeakIdentityMap;

/** The hooks that the JDK calls before it talks to a server. */
public final class OutsideHooks {
    private static final InputReporter OUTSIDE = new OutsideReporter();
    /**
     * Resolving a host name brings no data. It counts for the state builders that are running, but not for their other
     * callers.
     */
    private static final InputReporter LOOK_UP = new OutsideReporter() {
        @Override
        Collector[] collectors(ThreadState threadState) {
            return threadState.runsUnits ? Recorder.withoutCallers(threadState.builders()) : threadState.collectors();
        }
    };

    /** The sockets that this JVM has bound. Talking to one of them is not talking to the outside. */
    private static final WeakIdentityMap<Object, Object> BOUND = new WeakIdentityMap<>();
    /** The connections to the outside, which a pool may hand to a later test. */
    private static final WeakIdentityMap<Object, String> CONNECTED = new WeakIdentityMap<>();
    /** The bound addresses that the trace has. */
    private static final Set<SocketAddress> REPORTED = ConcurrentHashMap.newKeySet();
    private static final int NAME_SERVER = 53;
    private static volatile boolean hasConnected;

    private OutsideHooks() {}

    public static void bind(Object socket) {
        if (!SelfTestLog.captures("bind", "")) {
            BOUND.put(socket, null);
        }
    }

    /** Writes the addresses that this JVM has bound, once a child or native code may connect to them. */
    public static void reportBindings() {
        if (!Witness.isLoaded() || SelfTestLog.isActive()) {
            return;
        }
        for (SocketAddress address : localAddresses()) {
            if (address != null && REPORTED.add(address)) {
                InetSocketAddress internet = address instanceof InetSocketAddress ? (InetSocketAddress) address : null;
                Recorder.writeNow("bound", internet == null ? address.toString() : internet.getAddress().getHostAddress() + ":" + internet.getPort());
            }
        }
    }

    public static void connect(Object connection, Object address, int port) {
        Instructions instructions = Recorder.instructions;
        if (instructions == null || address == null) {
            return;
        }
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        String server = null;
        threadState.muted = true;
        try {
            Witness.expect(address instanceof InetSocketAddress ? ((InetSocketAddress) address).getPort()
                    : address instanceof DatagramPacket ? ((DatagramPacket) address).getPort() : port);
            server = outsideServer(address, port);
            // A runner reports to its build tool over such a connection, later also from threads whose stack does not
            // show the runner.
            server = server == null || !SelfTestLog.isActive() && new Origin(instructions).isRunner ? null : server;
        } catch (RuntimeException e) {
            Recorder.unrecordable("the agent could not trace a connection", e);
        } finally {
            threadState.muted = muted;
        }
        if (server != null) {
            CONNECTED.put(connection, server);
            hasConnected = true;
            OUTSIDE.report(server);
        }
    }

    /** A connection or a datagram goes to a socket address, or to the address of a packet. */
    public static void address(Object connection, Object target) {
        connect(connection, target, 0);
    }

    public static void send(Object connection) {
        if (hasConnected) {
            OUTSIDE.report(CONNECTED.get(connection));
        }
    }

    /** A host name is resolved. That is an input even without a connection, since a test can pass because it fails. */
    public static void resolve(Object hostName) {
        String name = (String) hostName;
        Witness.expect(NAME_SERVER);
        if (name != null && !SelfTestLog.captures("resolve", name) && !name.equalsIgnoreCase("localhost") && !isLiteral(name)) {
            LOOK_UP.report("server:" + name + (hasOwnResolver() ? ":resolver" : ":dns"));
        }
    }

    /** Whether this JVM may get other answers than the machine's resolver gives. */
    private static boolean hasOwnResolver() {
        ThreadState threadState = ThreadState.current();
        boolean muted = threadState.muted;
        threadState.muted = true;
        try {
            return System.getProperty("jdk.net.hosts.file") != null || System.getProperty("sun.net.spi.nameservice.provider.1") != null;
        } catch (SecurityException e) {
            return true;
        } finally {
            threadState.muted = muted;
        }
    }

    private static boolean isLiteral(String host) {
        boolean isNumeric = true;
        for (int i = 0; i < host.length(); i++) {
            isNumeric &= "0123456789.".indexOf(host.charAt(i)) >= 0;
        }
        return isNumeric || host.indexOf(':') >= 0;
    }

    /** The name of the server at a host, a socket address or a packet's address. It is null if this JVM has bound it. */
    private static String outsideServer(Object address, int portOfHost) {
        if (address instanceof DatagramPacket) {
            return outsideServer(((DatagramPacket) address).getAddress(), ((DatagramPacket) address).getPort());
        } else if (address instanceof InetSocketAddress) {
            return outsideServer(((InetSocketAddress) address).getAddress(), ((InetSocketAddress) address).getPort());
        } else if (address instanceof InetAddress) {
            InetAddress host = (InetAddress) address;
            return isOwn(host, portOfHost) ? null : "server:" + host.getHostAddress() + ":" + portOfHost;
        }
        return address == null || localAddresses().toString().contains(address.toString()) ? null : "server:" + address;
    }

    private static boolean isOwn(InetAddress host, int port) {
        for (SocketAddress bound : localAddresses()) {
            if (bound instanceof InetSocketAddress && ((InetSocketAddress) bound).getPort() == port) {
                InetAddress own = ((InetSocketAddress) bound).getAddress();
                if (host.equals(own) || host.isAnyLocalAddress() || own.isAnyLocalAddress() && isThisMachine(host)) {
                    return true;
                }
            }
        }
        return false;
    }

    private static boolean isThisMachine(InetAddress host) {
        try {
            return host.isLoopbackAddress() || NetworkInterface.getByInetAddress(host) != null;
        } catch (IOException e) {
            return false;
        }
    }

    private static List<SocketAddress> localAddresses() {
        List<SocketAddress> addresses = new ArrayList<>();
        for (Object socket : BOUND.keys()) {
            try {
                if (socket instanceof NetworkChannel) {
                    addresses.add(((NetworkChannel) socket).getLocalAddress());
                } else if (socket instanceof DatagramSocket) {
                    addresses.add(((DatagramSocket) socket).getLocalSocketAddress());
                } else if (!((ServerSocket) socket).isClosed()) {
                    addresses.add(((ServerSocket) socket).getLocalSocketAddress());
                }
            } catch (IOException closed) {
                BOUND.remove(socket);
            }
        }
        return addresses;
    }

    private static class OutsideReporter extends InputReporter {
        OutsideReporter() {
            super("outside");
        }

        @Override
        String[] describe(Instructions instructions, String thing, Origin origin) {
            return origin.isRunner ? null : new String[] {"use", "outside", thing, origin.isResolving ? "download" : origin.note};
        }
    }
}
