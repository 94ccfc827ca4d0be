package sluice.scripts.groovy;

import groovyjarjarasm.asm.ClassReader;
import groovyjarjarasm.asm.ClassVisitor;
import groovyjarjarasm.asm.Label;
import groovyjarjarasm.asm.MethodVisitor;
import groovyjarjarasm.asm.Opcodes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.codehaus.groovy.control.BytecodeProcessor;
import sluice.worker.Main;

/**
 * Tells the engine which line of a script each bytecode offset belongs to, since the JVM's crash log has only offsets.
 * Each method has a line in the file `lines`, such as "NifiScript.run()Ljava/lang/Object; 0 1 12 2": its signature, and
 * pairs of an offset and a line.
 */
final class LineTables implements BytecodeProcessor {
  @Override
  public byte[] processBytecode(String className, byte[] bytecode) {
    Path directory = Main.directory();
    if (directory != null) {
      try {
        Files.writeString(directory.resolve("lines"), new Reader(bytecode).tables(className), StandardOpenOption.CREATE,
            StandardOpenOption.APPEND);
      } catch (IOException e) {
        return bytecode;  // The report of a crash then names the method.
      }
    }
    return bytecode;
  }

  private static final class Reader extends ClassReader {
    private final StringBuilder tables = new StringBuilder();
    private int offset;

    Reader(byte[] bytecode) {
      super(bytecode);
    }

    @Override
    protected void readBytecodeInstructionOffset(int next) {
      offset = next;
    }

    String tables(String className) {
      accept(new ClassVisitor(Opcodes.ASM9) {
        private boolean isScript;

        @Override
        public void visitSource(String source, String debug) {
          isScript = GroovyCompiler.FILE_NAME.equals(source);
        }

        @Override
        public MethodVisitor visitMethod(int access, String name, String descriptor, String generics, String[] thrown) {
          if (!isScript) {
            return null;
          }
          tables.append('\n').append(className).append('.').append(name).append(descriptor);
          return new MethodVisitor(Opcodes.ASM9) {
            @Override
            public void visitLineNumber(int line, Label start) {
              tables.append(' ').append(offset).append(' ').append(line);
            }
          };
        }
      }, SKIP_FRAMES);
      return tables.toString();
    }
  }
}
