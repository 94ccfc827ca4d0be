package com.example.greeting;

import org.apache.nifi.controller.ControllerService;

/** The interface is in a NAR of its own, so that other NARs can implement it or use it. */
public interface GreetingService extends ControllerService {
  String greet(String name);
}
