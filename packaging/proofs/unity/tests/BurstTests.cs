using System.Reflection;
using System.Reflection.Emit;
using Ambit.Jobs;

namespace UnityProof;

/// <summary>Burst is not at hand. So this reads the code that a query can reach, and looks for what Burst's manual rules out.</summary>
static class BurstTests
{
    static readonly Dictionary<short, OpCode> Codes = typeof(OpCodes).GetFields().Select(it => (OpCode)it.GetValue(null)).ToDictionary(it => it.Value);

    static readonly OpCode[] Managed = [OpCodes.Box, OpCodes.Newarr, OpCodes.Throw, OpCodes.Ldsfld, OpCodes.Ldsflda, OpCodes.Ldtoken, OpCodes.Callvirt];

    public static void QueriesReachNothingManaged()
    {
        Type[] types = [typeof(JobStage<Vector3>), typeof(JobInput<float>), typeof(JobOutput<int>), typeof(JobResults)];
        var entries = types.SelectMany(type => type.GetMethods()).Where(it => types.Contains(it.DeclaringType) && it.Name != "get_Message");
        var seen = new HashSet<MethodBase>();
        Equal("", string.Join("\n", entries.SelectMany(entry => Faults(entry, seen))));
        True(seen.Any(method => method.Name == "ambit_query_frustum"));
    }

    public static void TheOrdinaryQueriesWouldNotPass() =>
        True(Faults(typeof(Stage).GetMethod(nameof(Stage.QueryNearestTo)), []).Any(fault => fault.Contains("throw")));

    static IEnumerable<string> Faults(MethodBase method, HashSet<MethodBase> seen)
    {
        Type owner = method.DeclaringType;
        if (!seen.Add(method) || owner.Namespace.StartsWith("Unity")) yield break;
        if (owner.Assembly != typeof(World).Assembly || owner.TypeInitializer != null || !(method.IsStatic || owner.IsValueType))
            yield return $"{owner}.{method.Name} is not plain code of Ambit's";
        if (owner.Assembly != typeof(World).Assembly) yield break;
        byte[] code = method.GetMethodBody()?.GetILAsByteArray() ?? [];
        for (int at = 0; at < code.Length;)
        {
            OpCode op = Codes[code[at] == 0xFE ? (short)(0xFE00 | code[at + 1]) : code[at]];
            at += op.Size;
            if (Managed.Contains(op)) yield return $"{owner}.{method.Name} has {op}";
            if (op.OperandType == OperandType.InlineMethod)
            {
                Type[] arguments = method.IsGenericMethod ? method.GetGenericArguments() : null;
                MethodBase called = method.Module.ResolveMethod(BitConverter.ToInt32(code, at), owner.GetGenericArguments(), arguments);
                foreach (string fault in Faults(called, seen)) yield return fault;
            }
            at += op.OperandType switch
            {
                OperandType.InlineNone => 0,
                OperandType.ShortInlineBrTarget or OperandType.ShortInlineI or OperandType.ShortInlineVar => 1,
                OperandType.InlineVar => 2,
                OperandType.InlineI8 or OperandType.InlineR => 8,
                OperandType.InlineSwitch => 4 + 4 * BitConverter.ToInt32(code, at),
                _ => 4,
            };
        }
    }
}
