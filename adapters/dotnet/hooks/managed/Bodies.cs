using System;
using System.Linq;
using System.Reflection;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;

namespace Ekstazi;

/// <summary>Reflection gives a method's body with the probes in it. This puts back what the compiler wrote.</summary>
internal static unsafe class Bodies
{
    private const BindingFlags Private = BindingFlags.Instance | BindingFlags.NonPublic;

    public static void Restore(MethodBody body)
    {
        var method = (MethodBase)FieldOf(body, "_methodBase").GetValue(body)!;
        var (id, size) = (method.Module.ModuleVersionId, 0);
        var start = Native.OriginalBody(&id, method.MetadataToken, &size);
        if (start == null) return;
        var original = MethodBodyBlock.Create(new BlobReader(start, size));
        Set(body, "_IL", original.GetILBytes());
        Set(body, "_maxStackSize", original.MaxStack);
        var signature = original.LocalSignature.IsNil ? 0 : MetadataTokens.GetToken(original.LocalSignature);
        if (signature != body.LocalSignatureMetadataToken)
        {
            // The probes' locals come after the method's own.
            var locals = body.LocalVariables;
            Set(body, "_localVariables", locals.Take(locals.Count - LocalsOfProbes).ToArray());
            Set(body, "_localSignatureMetadataToken", signature);
        }
        foreach (var (clause, region) in body.ExceptionHandlingClauses.Zip(original.ExceptionRegions))
        {
            Set(clause, "_tryOffset", region.TryOffset);
            Set(clause, "_tryLength", region.TryLength);
            Set(clause, "_handlerOffset", region.HandlerOffset);
            Set(clause, "_handlerLength", region.HandlerLength);
            if (region.Kind == ExceptionRegionKind.Filter) Set(clause, "_filterOffset", region.FilterOffset);
        }
    }

    /// <summary>The number of locals that the profiler adds to a state builder.</summary>
    private const int LocalsOfProbes = 3;

    private static void Set(object owner, string field, object? value) => FieldOf(owner, field).SetValue(owner, value);

    private static FieldInfo FieldOf(object owner, string name) =>
        owner.GetType().GetField(name, Private) ?? throw new MissingFieldException(owner.GetType().Name, name);
}
