using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;
using static Ekstazi.Reflect;

namespace Ekstazi;

/// <summary>
/// Carries a context from an <c>HttpClient</c> to an ASP.NET Core server in the same process, so that the server's work
/// for a request counts for the class that sent it. A connection of HTTP/1 has one request at a time, so its two ports
/// identify the sender. Any other request has no context.
/// </summary>
internal static class Requests
{
    private const int NotFound = 404;
    private const BindingFlags Declared =
        BindingFlags.Instance | BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.DeclaredOnly;

    private static readonly Dictionary<(int Client, int Server), Context> senders = [];

    /// <summary>The sender of the request that each of the server's connections is serving.</summary>
    private static readonly ConditionalWeakTable<object, Context> serving = [];

    private static readonly ConditionalWeakTable<object, string> applications = [];
    private static int count;

    public static void Handle(Event what, object? first, object? second)
    {
        switch (what)
        {
            case Event.SendRequest when PortsOf(first) is { } ports:
                lock (Contexts.Sync) senders[ports] = Contexts.Live;
                break;
            case Event.BeginRequest: Begin(first!, second!); break;
            case Event.EndRequest when Get(first, "HttpContext", "Features") is { } connection: End(connection); break;
            default: break;
        }
    }

    private static (int, int)? PortsOf(object? stream)
    {
        if (stream?.GetType().FullName == "System.Net.Security.SslStream") stream = Get(stream, "InnerStream");
        if (stream?.GetType().FullName != "System.Net.Sockets.NetworkStream") return null;
        try
        {
            return PortOf(Get(stream, "Socket", "LocalEndPoint")) is { } client && PortOf(Get(stream, "Socket", "RemoteEndPoint")) is { } server
                ? (client, server)
                : null;
        }
        catch (TargetInvocationException)
        {
            // The socket is closed, and the client will try another.
            return null;
        }
    }

    private static int? PortOf(object? address) => address?.GetType().FullName == "System.Net.IPEndPoint" ? Get<int>(address, "Port") : null;

    private static void Begin(object application, object connection)
    {
        var isHttp1 = connection.GetType().Name.StartsWith("Http1Connection", StringComparison.Ordinal);
        var ports = isHttp1 ? (Get<int>(connection, "RemotePort"), Get<int>(connection, "LocalPort")) : default;
        Context? sender;
        lock (Contexts.Sync)
        {
            if (!senders.Remove(ports, out sender) || sender.IsClosed) sender = Contexts.Ambient;
            Native.Log("request", Native.Text(sender.Id), applications.GetValue(application, _ => Native.Text(count++)));
        }
        if (sender == Contexts.Ambient) return;
        serving.AddOrUpdate(connection, sender);
        Contexts.Enter(sender);
    }

    /// <summary>Logs nothing for an answer that came from no endpoint, since a cache may have given it.</summary>
    private static void End(object connection)
    {
        if (!serving.TryGetValue(connection, out var sender)) return;
        serving.Remove(connection);
        Contexts.Leave();
        var endpoint = Get(connection, "Endpoint");
        if (endpoint != null && HandlerOf(endpoint) is { DeclaringType: { } type } handler)
        {
            var overloads = type.GetMember(handler.Name, MemberTypes.Method, Declared);
            var place = Array.FindAll(overloads, other => other.MetadataToken < handler.MetadataToken).Length;
            Native.Log("served", Native.Text(sender.Id), Instructions.NameOf(type), handler.Name, Native.Text(place));
        }
        else if (endpoint != null || Get<int>(connection, "StatusCode") == NotFound)
        {
            Native.Log("served", Native.Text(sender.Id));
        }
    }

    /// <summary>A controller's action, or the delegate of a minimal API.</summary>
    private static MethodInfo? HandlerOf(object endpoint)
    {
        var metadata = Items(Get(endpoint, "Metadata"));
        var action = metadata.Find(item => item?.GetType().Name == "ControllerActionDescriptor");
        return (Get(action, "MethodInfo") ?? metadata.Find(item => item is MethodInfo)) as MethodInfo;
    }
}
