import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/**
 * Fits NiFi 1's scripting jar to NiFi 2's API, in place. It renames one constant, widens one method's parameter,
 * and unlists every type but ExecuteScript.
 */
public final class FitScripting {
    private FitScripting() {}

    public static void main(String[] arguments) throws IOException {
        try (FileSystem jar = FileSystems.newFileSystem(Path.of(arguments[0]));
                Stream<Path> entries = Files.walk(jar.getPath("/"))) {
            for (Path file : entries.filter(Files::isRegularFile).toList()) {
                if (file.toString().endsWith(".class")) Files.write(file, fitted(Files.readAllBytes(file)));
                if (file.startsWith("/META-INF/services")) {
                    Files.write(file, Files.readAllLines(file).stream()
                            .filter(type -> type.endsWith(".ExecuteScript")).toList());
                }
            }
        }
    }

    private static byte[] fitted(byte[] code) {
        var writer = new ClassWriter(0);
        new ClassReader(code).accept(new ClassVisitor(Opcodes.ASM9, writer) {
            @Override
            public MethodVisitor visitMethod(int access, String name, String type, String signature, String[] thrown) {
                return new MethodVisitor(Opcodes.ASM9, super.visitMethod(access, name, type, signature, thrown)) {
                    @Override
                    public void visitFieldInsn(int opcode, String owner, String field, String kind) {
                        String renamed = field.equals("VARIABLE_REGISTRY") ? "ENVIRONMENT" : field;
                        super.visitFieldInsn(opcode, owner, renamed, kind);
                    }

                    @Override
                    public void visitMethodInsn(int opcode, String owner, String method, String kind, boolean inType) {
                        boolean widened = method.equals("allowableValues");
                        super.visitMethodInsn(opcode, owner, method,
                                widened ? kind.replace("/AllowableValue;", "/DescribedValue;") : kind, inType);
                    }
                };
            }
        }, 0);
        return writer.toByteArray();
    }
}
