using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Ekstazi;

/// <summary>
/// The time at which each method last ran in one context. The first word holds the latest time of all, and the next
/// words the latest time of each block of methods, so that a search can skip the blocks that did not run. Coverlet's points
/// are treated as further methods.
/// </summary>
internal readonly unsafe struct HitTimes
{
    private const int BlockBits = 6;
    private static readonly Stack<HitTimes> spare = [];

    private readonly long* blocks;
    private readonly long* methods;

    private HitTimes(long* start)
    {
        blocks = start + 1;
        methods = blocks + BlockCount;
    }

    public long Latest => blocks[-1];

    private static int BlockCount => (Instructions.MethodsAndPoints >> BlockBits) + 1;

    public static HitTimes Take() =>
        spare.TryPop(out var times) ? times : new((long*)NativeMemory.AllocZeroed((nuint)(1 + BlockCount + (BlockCount << BlockBits)), sizeof(long)));

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public void Set(int method, long now) => blocks[-1] = blocks[method >> BlockBits] = methods[method] = now;

    public bool Has(int method) => methods[method] != 0;

    /// <summary>Adds the methods that ran at or after a time.</summary>
    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public void Collect(long since, List<int> found)
    {
        since = since > 0 ? since : 1;
        for (int block = 0, count = Latest >= since ? BlockCount : 0; block < count; block++)
        {
            if (blocks[block] < since) continue;
            for (var method = block << BlockBits; method < (block + 1) << BlockBits; method++)
            {
                if (methods[method] >= since) found.Add(method);
            }
        }
    }

    /// <summary>Clears the memory for reuse. It is never freed, as a late thread may still write to it.</summary>
    public void Release()
    {
        for (var block = 0; block < BlockCount; block++)
        {
            if (blocks[block] != 0) NativeMemory.Clear(methods + (block << BlockBits), sizeof(long) << BlockBits);
            blocks[block] = 0;
        }
        blocks[-1] = 0;
        spare.Push(this);
    }
}
