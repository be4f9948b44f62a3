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
import java.util.List;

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
    private static final WeakIdentityMap<Object, Object> BOUND = new WeakIdentityMap<>();
    /** The connections to the outside, which a pool may hand to a later test. */
    private static final WeakIdentityMap<Object, String> CONNECTED = new WeakIdentityMap<>();
    private static volatile boolean hasConnected;

    private OutsideHooks() {}

    public static void process(Object command) {
        String program = ((String[]) command)[0];
        OUTSIDE.report("process:" + program.substring(Math.max(program.lastIndexOf('/'), program.lastIndexOf(File.separatorChar)) + 1));
    }

    public static void bind(Object socket) {
        if (!Witness.hears("bind", "")) {
            BOUND.put(socket, null);
        }
    }

    public static void connect(Object connection, Object address, int port) {
        Plan plan = Recorder.plan;
        if (plan == null || address == null) {
            return;
        }
        Strand strand = Strand.current();
        boolean muted = strand.muted;
        String server = null;
        strand.muted = true;
        try {
            server = outsideServer(address, port);
            // A runner reports to its build over such a connection, from threads that do not show whose they are.
            server = server == null || !Witness.isListening() && new Origin(plan).isRunner ? null : server;
        } catch (RuntimeException e) {
            Recorder.doubt("the agent could not trace a connection", e);
        } finally {
            strand.muted = muted;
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

    public static void talk(Object connection) {
        if (hasConnected) {
            OUTSIDE.report(CONNECTED.get(connection));
        }
    }

    /** A name is resolved, and a test can pass because that fails. */
    public static void resolve(Object hostName) {
        String name = (String) hostName;
        if (name != null && !Witness.hears("resolve", name) && !name.equalsIgnoreCase("localhost") && !isLiteral(name)) {
            LOOK_UP.report("server:" + name + ":dns");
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
