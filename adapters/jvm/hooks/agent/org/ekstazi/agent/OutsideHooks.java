package org.ekstazi.agent;

import java.io.File;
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
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

/** What the JDK calls before it starts a process or talks to a server. */
public final class OutsideHooks {
    private static final Use OUTSIDE = new Outside();
    /** A look-up brings no data, so it counts for the holders that it happened under, not for all their other callers. */
    private static final Use LOOK_UP = new Outside() {
        @Override
        Sink[] sinks(Strand strand) {
            return strand.drivesUnits ? Recorder.exactly(strand.holders()) : strand.sinks();
        }
    };

    /** The sockets that this JVM has bound. Talking to one of them is not talking to the outside. */
    private static final Map<Object, Object> BOUND = Collections.synchronizedMap(new WeakHashMap<Object, Object>());
    /** The connections to the outside, which a pool may hand to a later test. */
    private static final Map<Object, String> CONNECTED = Collections.synchronizedMap(new WeakHashMap<Object, String>());
    private static volatile boolean hasConnected;

    private OutsideHooks() {}

    public static void process(Object command) {
        OUTSIDE.report("process:" + new File(((String[]) command)[0]).getName());
    }

    public static void bind(Object socket) {
        BOUND.put(socket, null);
    }

    public static void connect(Object connection, Object address, int port) {
        InetAddress host = (InetAddress) address;
        if (Recorder.plan != null && host != null && !isOwn(host, port)) {
            reportConnection(connection, "server:" + host.getHostAddress() + ":" + port);
        }
    }

    /** A connection or a datagram goes to a socket address, or to the address of a packet. */
    public static void address(Object connection, Object target) {
        if (target instanceof DatagramPacket) {
            connect(connection, ((DatagramPacket) target).getAddress(), ((DatagramPacket) target).getPort());
        } else if (target instanceof InetSocketAddress) {
            connect(connection, ((InetSocketAddress) target).getAddress(), ((InetSocketAddress) target).getPort());
        } else if (target != null && Recorder.plan != null && !localAddresses().toString().contains(target.toString())) {
            reportConnection(connection, "server:" + target);
        }
    }

    public static void talk(Object connection) {
        if (hasConnected) {
            OUTSIDE.report(CONNECTED.get(connection));
        }
    }

    /** A name is resolved, and a test can pass because that fails. */
    public static void resolve(Object hostName) {
        String name = (String) hostName;
        if (name != null && !name.equalsIgnoreCase("localhost") && name.indexOf(':') < 0 && !name.matches("[0-9.]*")) {
            LOOK_UP.report("server:" + name + ":dns");
        }
    }

    private static void reportConnection(Object connection, String server) {
        // A runner reports to its build over such a connection, from threads that do not show whose they are.
        Plan plan = Recorder.plan;
        if (plan == null || new Origin(plan).isRunner) {
            return;
        }
        CONNECTED.put(connection, server);
        hasConnected = true;
        OUTSIDE.report(server);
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
        for (Object socket : BOUND.keySet().toArray()) {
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

    private static class Outside extends Use {
        Outside() {
            super("outside");
        }

        @Override
        String[] describe(Plan plan, String thing, Origin origin) {
            return origin.isRunner ? null : new String[] {"use", "outside", thing, origin.note};
        }
    }
}
