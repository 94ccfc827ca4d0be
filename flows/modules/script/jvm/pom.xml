<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>sluice</groupId>
  <artifactId>sluice-worker</artifactId>
  <version>1</version>
  <description>The worker that runs NiFi's scripts and Java components. CMakeLists.txt builds it.</description>

  <properties>
    <nifi>2.3.0</nifi>
    <groovy>4.0.32</groovy>
    <sluice.root>${project.basedir}/../../../..</sluice.root>
    <!-- Where intermediate files go, and where the jar and lib/ go. -->
    <sluice.work>${sluice.root}/build/jvm</sluice.work>
    <sluice.output>${sluice.work}/output</sluice.output>
    <maven.compiler.release>21</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <!-- The worker itself. Components built for an earlier nifi-api 2.x link with this one. -->
    <dependency><groupId>org.apache.nifi</groupId><artifactId>nifi-api</artifactId><version>2.8.0</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId><version>2.0.17</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-jdk14</artifactId><version>2.0.16</version></dependency>
    <dependency><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-core</artifactId>
      <version>2.18.3</version></dependency>

    <!-- NiFi's libraries, and the interfaces of its services. -->
    <dependency><groupId>org.apache.nifi</groupId><artifactId>nifi-utils</artifactId>
      <version>${nifi}</version></dependency>
    <dependency><groupId>org.apache.nifi</groupId><artifactId>nifi-record</artifactId>
      <version>${nifi}</version></dependency>
    <dependency><groupId>org.apache.nifi</groupId><artifactId>nifi-record-serialization-service-api</artifactId>
      <version>${nifi}</version></dependency>
    <dependency><groupId>org.apache.nifi</groupId><artifactId>nifi-lookup-service-api</artifactId>
      <version>${nifi}</version></dependency>
    <dependency><groupId>org.apache.nifi</groupId><artifactId>nifi-distributed-cache-client-service-api</artifactId>
      <version>${nifi}</version></dependency>
    <dependency><groupId>org.apache.nifi</groupId><artifactId>nifi-dbcp-service-api</artifactId>
      <version>${nifi}</version></dependency>
    <dependency><groupId>org.apache.nifi</groupId><artifactId>nifi-schema-registry-service-api</artifactId>
      <version>${nifi}</version></dependency>
    <dependency><groupId>org.apache.nifi</groupId><artifactId>nifi-ssl-context-service-api</artifactId>
      <version>${nifi}</version></dependency>
    <dependency><groupId>org.apache.nifi</groupId><artifactId>nifi-record-sink-api</artifactId>
      <version>${nifi}</version></dependency>
    <dependency><groupId>org.apache.nifi</groupId><artifactId>nifi-json-schema-api</artifactId>
      <version>${nifi}</version></dependency>
    <dependency><groupId>org.apache.nifi</groupId><artifactId>nifi-security-utils-api</artifactId>
      <version>${nifi}</version></dependency>

    <!-- The languages, and the libraries that NiFi's scripts take for granted. -->
    <dependency><groupId>org.apache.groovy</groupId><artifactId>groovy</artifactId>
      <version>${groovy}</version></dependency>
    <dependency><groupId>org.apache.groovy</groupId><artifactId>groovy-json</artifactId>
      <version>${groovy}</version></dependency>
    <dependency><groupId>org.apache.groovy</groupId><artifactId>groovy-xml</artifactId>
      <version>${groovy}</version></dependency>
    <dependency><groupId>org.apache.groovy</groupId><artifactId>groovy-sql</artifactId>
      <version>${groovy}</version></dependency>
    <dependency><groupId>org.apache.groovy</groupId><artifactId>groovy-dateutil</artifactId>
      <version>${groovy}</version></dependency>
    <dependency><groupId>org.apache.groovy</groupId><artifactId>groovy-datetime</artifactId>
      <version>${groovy}</version></dependency>
    <dependency><groupId>org.apache.groovy</groupId><artifactId>groovy-nio</artifactId>
      <version>${groovy}</version></dependency>
    <dependency><groupId>org.apache.groovy</groupId><artifactId>groovy-yaml</artifactId>
      <version>${groovy}</version></dependency>
    <dependency><groupId>org.apache.groovy</groupId><artifactId>groovy-templates</artifactId>
      <version>${groovy}</version></dependency>
    <dependency><groupId>org.apache.groovy</groupId><artifactId>groovy-jsr223</artifactId>
      <version>${groovy}</version></dependency>
    <dependency><groupId>org.python</groupId><artifactId>jython-standalone</artifactId><version>2.7.3</version></dependency>
    <dependency><groupId>org.openjdk.nashorn</groupId><artifactId>nashorn-core</artifactId>
      <version>15.7</version></dependency>
    <dependency><groupId>commons-io</groupId><artifactId>commons-io</artifactId><version>2.18.0</version></dependency>
    <dependency><groupId>commons-codec</groupId><artifactId>commons-codec</artifactId><version>1.18.0</version></dependency>
    <dependency><groupId>org.apache.commons</groupId><artifactId>commons-lang3</artifactId>
      <version>3.17.0</version></dependency>
    <dependency><groupId>org.apache.commons</groupId><artifactId>commons-text</artifactId>
      <version>1.13.0</version></dependency>
    <dependency><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-databind</artifactId>
      <version>2.18.3</version></dependency>
    <dependency><groupId>com.fasterxml.jackson.dataformat</groupId><artifactId>jackson-dataformat-yaml</artifactId>
      <version>2.18.3</version></dependency>
    <!-- For javax.xml.bind.DatatypeConverter, which scripts for NiFi 1 had from Java 8. -->
    <dependency><groupId>jakarta.xml.bind</groupId><artifactId>jakarta.xml.bind-api</artifactId>
      <version>2.3.3</version></dependency>
  </dependencies>

  <build>
    <directory>${sluice.work}</directory>
    <finalName>sluice-worker</finalName>
    <plugins>
      <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
        <configuration>
          <proc>none</proc>
          <showWarnings>true</showWarnings>
          <compilerArgs>
            <!-- Some libraries name jars and annotations that they do not bring. -->
            <arg>-Xlint:all,-path,-classfile</arg>
            <!-- Otherwise each + of strings generates classes when it first runs, which delays the start. -->
            <arg>-XDstringConcat=inline</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
        <configuration>
          <outputDirectory>${sluice.output}</outputDirectory>
          <archive>
            <addMavenDescriptor>false</addMavenDescriptor>
            <manifest>
              <mainClass>sluice.worker.Main</mainClass>
              <addClasspath>true</addClasspath>
              <classpathPrefix>lib/</classpathPrefix>
            </manifest>
          </archive>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <configuration>
          <outputDirectory>${sluice.output}/lib</outputDirectory>
          <includeScope>runtime</includeScope>
        </configuration>
      </plugin>
      <!-- For tools/lint. -->
      <plugin>
        <artifactId>maven-checkstyle-plugin</artifactId>
        <version>3.6.0</version>
        <dependencies>
          <dependency><groupId>com.puppycrawl.tools</groupId><artifactId>checkstyle</artifactId>
            <version>10.21.4</version></dependency>
        </dependencies>
        <configuration>
          <configLocation>${project.basedir}/checkstyle.xml</configLocation>
          <includeResources>false</includeResources>
          <sourceDirectories>
            <sourceDirectory>${sluice.root}/bench</sourceDirectory>
            <sourceDirectory>${sluice.root}/examples</sourceDirectory>
            <sourceDirectory>${sluice.root}/flows</sourceDirectory>
            <sourceDirectory>${sluice.root}/tests</sourceDirectory>
          </sourceDirectories>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
