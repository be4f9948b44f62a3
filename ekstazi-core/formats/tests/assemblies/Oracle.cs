// Describes each assembly that an argument names, as System.Reflection.Metadata reads it, in a file of the same name.

using System;
using System.IO;
using System.Reflection.Metadata;
using System.Reflection.PortableExecutable;

foreach (var path in args)
{
    using var image = new PEReader(File.OpenRead(path));
    if (!image.HasMetadata) continue;
    using var output = new StreamWriter(Path.GetFileName(path) + ".txt") { NewLine = "\n" };
    var reader = image.GetMetadataReader();
    var mvid = Convert.ToHexStringLower(reader.GetGuid(reader.GetModuleDefinition().Mvid).ToByteArray());
    output.WriteLine($"assembly {reader.GetString(reader.GetAssemblyDefinition().Name)} {mvid}");
    foreach (var handle in reader.AssemblyReferences)
        output.WriteLine($"reference {reader.GetString(reader.GetAssemblyReference(handle).Name)}");
    foreach (var handle in reader.ManifestResources)
        output.WriteLine($"resource {reader.GetString(reader.GetManifestResource(handle).Name)}");
    foreach (var handle in reader.TypeDefinitions)
    {
        var type = reader.GetTypeDefinition(handle);
        var counts = $"{type.GetInterfaceImplementations().Count} {type.GetCustomAttributes().Count}";
        output.WriteLine($"type {FullName(reader, type)} {(uint)type.Attributes} {counts}");
        foreach (var fieldHandle in type.GetFields())
        {
            var field = reader.GetFieldDefinition(fieldHandle);
            var name = reader.GetString(field.Name);
            // The reader gives only the stable names of fields, and these two kinds have numbers to lose.
            var isNumbered = name.StartsWith("<>9__") || (name[0] == '<' && char.IsDigit(name[1]));
            var details = $"{(int)field.Attributes} {field.GetCustomAttributes().Count}";
            output.WriteLine($"field {(isNumbered ? "numbered" : name)} {details}");
        }
        foreach (var methodHandle in type.GetMethods())
        {
            var method = reader.GetMethodDefinition(methodHandle);
            var address = method.RelativeVirtualAddress;
            var size = address == 0 ? 0 : image.GetMethodBody(address).GetILReader().Length;
            var details = $"{(int)method.Attributes} {method.GetCustomAttributes().Count} {size}";
            output.WriteLine($"method {reader.GetString(method.Name)} {details}");
        }
    }
}

static string FullName(MetadataReader reader, TypeDefinition type)
{
    var space = reader.GetString(type.Namespace);
    var name = (space == "" ? "" : space + ".") + reader.GetString(type.Name);
    return type.IsNested ? FullName(reader, reader.GetTypeDefinition(type.GetDeclaringType())) + "+" + name : name;
}
