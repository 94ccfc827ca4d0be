package sluice.scripts.groovy;

import org.codehaus.groovy.ast.ClassHelper;
import org.codehaus.groovy.ast.ClassNode;
import org.codehaus.groovy.classgen.GeneratorContext;
import org.codehaus.groovy.control.CompilePhase;
import org.codehaus.groovy.control.SourceUnit;
import org.codehaus.groovy.control.customizers.CompilationCustomizer;

/** Lets a nested class say `extends StreamCallback` where it means `implements`, as Groovy 2 did. */
final class ExtendedInterfaces extends CompilationCustomizer {
  ExtendedInterfaces() {
    super(CompilePhase.SEMANTIC_ANALYSIS);
  }

  @Override
  public void call(SourceUnit source, GeneratorContext context, ClassNode type) {
    ClassNode parent = type.getUnresolvedSuperClass();
    if (type.getOuterClass() != null && !type.isInterface() && parent != null && parent.isInterface()) {
      type.addInterface(parent);
      type.setUnresolvedSuperClass(ClassHelper.OBJECT_TYPE);
    }
  }
}
