package sluice.worker.nar;

import sluice.worker.Component;

/** Finds the class of a component. */
public final class ComponentClasses {
  private ComponentClasses() {}

  /** The class's own loader is the context class loader whenever the worker calls the component. */
  public static Class<?> load(Component component) throws Exception {
    return Class.forName(component.className(), false, ComponentClasses.class.getClassLoader());
  }
}
