using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Ekstazi;

/// <summary>
/// The clock at which each method last ran in one scope. The first word holds the latest of all, and the next ones the
/// latest of each block of methods, so that a search passes over what did not run.
/// </summary>
internal readonly unsafe struct Stamps
{
    private const int BlockBits = 6;
    private static readonly Stack<Stamps> spare = [];

    private readonly long* blocks;
    private readonly long* methods;

    private Stamps(long* start)
    {
        blocks = start + 1;
        methods = blocks + BlockCount;
    }

    public long Latest => blocks[-1];

    private static int BlockCount => (Plan.Methods >> BlockBits) + 1;

    public static Stamps Take() =>
        spare.TryPop(out var stamps) ? stamps : new((long*)NativeMemory.AllocZeroed((nuint)(1 + BlockCount + (BlockCount << BlockBits)), sizeof(long)));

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

    /// <summary>Hands the memory on. It is never freed, as a late thread may still write to it.</summary>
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
