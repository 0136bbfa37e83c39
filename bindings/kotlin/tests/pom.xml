<?xml version="1.0" encoding="UTF-8"?>
<!-- A user of the built package, with the examples and the tests. `cargo xtask interop` runs a copy of it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>pqair-user</artifactId>
  <version>0</version>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <kotlin.compiler.daemon>false</kotlin.compiler.daemon>
  </properties>

  <repositories>
    <repository>
      <id>pqair</id>
      <url>file://${env.PQAIR_PACKAGES}/maven</url>
      <releases><checksumPolicy>fail</checksumPolicy></releases>
    </repository>
  </repositories>

  <dependencies>
    <dependency>
      <groupId>pqair</groupId>
      <artifactId>pqair-jvm</artifactId>
      <version>0.1.0</version>
    </dependency>
    <!-- Maven cannot link an archive for Android. It is here to be resolved. -->
    <dependency>
      <groupId>pqair</groupId>
      <artifactId>pqair-android</artifactId>
      <version>0.1.0</version>
      <type>aar</type>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>org.robolectric</groupId>
      <artifactId>robolectric</artifactId>
      <version>4.18.1</version>
    </dependency>
    <dependency>
      <groupId>junit</groupId>
      <artifactId>junit</artifactId>
      <version>4.13.2</version>
    </dependency>
    <dependency>
      <groupId>org.robolectric</groupId>
      <artifactId>android-all</artifactId>
      <version>15-robolectric-12650502</version>
    </dependency>
  </dependencies>

  <build>
    <sourceDirectory>src</sourceDirectory>
    <plugins>
      <plugin>
        <groupId>org.jetbrains.kotlin</groupId>
        <artifactId>kotlin-maven-plugin</artifactId>
        <version>2.4.21</version>
        <configuration>
          <jvmTarget>17</jvmTarget>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <configuration>
          <outputFile>classpath.txt</outputFile>
          <artifactItems>
            <!-- Robolectric would fetch this by itself, past Maven's settings. -->
            <artifactItem>
              <groupId>org.robolectric</groupId>
              <artifactId>android-all-instrumented</artifactId>
              <version>14-robolectric-10818077-i7</version>
            </artifactItem>
          </artifactItems>
          <outputDirectory>android</outputDirectory>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
