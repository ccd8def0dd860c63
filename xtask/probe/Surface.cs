using System.Reflection;

/// <summary>
/// The public members of a type, with all that a caller's source or binary can depend on. Each fact
/// stays true when something is added.
/// </summary>
static class Surface
{
    const BindingFlags Declared = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance
        | BindingFlags.Static | BindingFlags.DeclaredOnly;

    public static IEnumerable<string> Of(Type type)
    {
        // The struct behind a fixed buffer is the compiler's own.
        if (type.Name.StartsWith('<'))
            return [];
        return Traits(type)
            .Concat(type.GetMembers(Declared).Select(Member).OfType<string>())
            .Select(fact => $"{type.Namespace}.{Name(type)}: {fact}");
    }

    static IEnumerable<string> Traits(Type type)
    {
        yield return type switch
        {
            { IsEnum: true } => $"enum of {Name(Enum.GetUnderlyingType(type))}",
            { IsByRefLike: true } => "ref struct",
            { IsValueType: true } => "struct",
            { IsInterface: true } => $"interface of {type.GetMethods().Count(method => method.IsAbstract)} methods",
            _ => type.IsAbstract ? "abstract or static class" : "class",
        } + Constraints(type.GetGenericArguments());
        if (!type.IsSealed)
            yield return "can be derived from";
        if (type.IsClass && type.BaseType != typeof(object))
            yield return $"derives from {Name(type.BaseType!)}";
        // What an enum implements depends on the runtime.
        foreach (Type contract in type.IsEnum ? [] : type.GetInterfaces())
            yield return $"implements {Name(contract)}";
    }

    static string? Member(MemberInfo member) => member switch
    {
        FieldInfo { IsPublic: false, IsFamily: false } or FieldInfo { IsSpecialName: true } => null,
        FieldInfo { Name: "AMBIT_ABI_VERSION" } field => $"const {field.Name}",
        FieldInfo { IsLiteral: true } field => $"const {Name(field.FieldType)} {field.Name} = {field.GetRawConstantValue()}",
        FieldInfo field => $"{Word(field.IsStatic, "static")}{Word(field.IsInitOnly, "readonly")}{Name(field.FieldType)} {field.Name}",
        // Properties, events and operators are seen as their methods.
        MethodBase method when method.IsPublic || method.IsFamily => Method(method),
        _ => null,
    };

    static string Method(MethodBase method)
    {
        Type[] generics = method.IsGenericMethod ? method.GetGenericArguments() : [];
        string result = method is MethodInfo info ? Name(info.ReturnType) + " " : "";
        string parameters = string.Join(", ", CalledAs(method).Select(Parameter));
        return Word(method.IsFamily, "protected") + Word(method.IsStatic, "static")
            + Word(Has(method, "ExtensionAttribute"), "extension")
            + $"{result}{method.Name}{Arguments(generics)}({parameters}){Constraints(generics)}";
    }

    /// <summary>A hidden overload that only compiled programs call has its defaults in a longer one.</summary>
    static IEnumerable<ParameterInfo> CalledAs(MethodBase method)
    {
        static string Bare(ParameterInfo parameter) => Parameter(parameter).Split(" = ")[0];
        ParameterInfo[] own = method.GetParameters();
        ParameterInfo[]? longer = method.DeclaringType!.GetMethods(Declared)
            .Where(other => other.IsPublic && other.Name == method.Name && Has(method, "EditorBrowsableAttribute"))
            .Select(other => other.GetParameters())
            .FirstOrDefault(all => all.Length > own.Length && all[own.Length].IsOptional && all.Take(own.Length).Select(Bare).SequenceEqual(own.Select(Bare)));
        return (longer ?? own).Take(own.Length);
    }

    static string Parameter(ParameterInfo parameter) =>
        Word(parameter.IsOut, "out") + Word(parameter.IsIn, "in")
        + Word(parameter.IsDefined(typeof(ParamArrayAttribute)), "params")
        + $"{Name(parameter.ParameterType)} {parameter.Name}"
        + (parameter.HasDefaultValue ? $" = {parameter.RawDefaultValue ?? "default"}" : "");

    static string Constraints(Type[] generics) => string.Concat(generics.Select(generic =>
    {
        var bounds = generic.GetGenericParameterConstraints().Select(Name).ToList();
        if (Has(generic, "IsUnmanagedAttribute"))
            bounds.Add("unmanaged");
        else if (generic.GenericParameterAttributes != GenericParameterAttributes.None)
            bounds.Add(generic.GenericParameterAttributes.ToString());
        return bounds.Count == 0 ? "" : $" where {generic.Name} : {string.Join(", ", bounds)}";
    }));

    static string Name(Type type) => type switch
    {
        { IsFunctionPointer: true } =>
            "delegate*" + Arguments([.. type.GetFunctionPointerParameterTypes(), type.GetFunctionPointerReturnType()]),
        { HasElementType: true } => Name(type.GetElementType()!) + (type.IsArray ? "[]" : type.IsPointer ? "*" : "&"),
        { IsGenericParameter: true } => type.Name,
        _ => (type.IsNested ? Bare(type.DeclaringType!) + "." : "") + Bare(type) + Arguments(type.GetGenericArguments()),
    };

    static string Bare(Type type) => type.Name.Split('`')[0];

    static string Arguments(Type[] types) => types.Length == 0 ? "" : $"<{string.Join(", ", types.Select(Name))}>";

    static string Word(bool applies, string word) => applies ? word + " " : "";

    static bool Has(MemberInfo member, string attribute) =>
        member.CustomAttributes.Any(data => data.AttributeType.Name == attribute);
}
