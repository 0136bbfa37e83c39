<?xml version="1.0" encoding="UTF-8"?>
<!-- The classes. `cargo xtask packages` adds pqair-jvm and pqair-android, with the native libraries. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>pqair</groupId>
  <artifactId>pqair-core</artifactId>
  <version>0.1.0</version>
  <description>The central of ble-pair, for Android and the JVM</description>
  <licenses>
    <license><name>MIT</name></license>
    <license><name>Apache-2.0</name></license>
  </licenses>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <kotlin.version>2.4.21</kotlin.version>
    <kotlin.compiler.daemon>false</kotlin.compiler.daemon>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.jetbrains.kotlin</groupId>
      <artifactId>kotlin-stdlib</artifactId>
      <version>${kotlin.version}</version>
    </dependency>
    <dependency>
      <groupId>org.jetbrains.kotlinx</groupId>
      <artifactId>kotlinx-coroutines-core-jvm</artifactId>
      <version>1.11.0</version>
    </dependency>
    <!-- Android's API, without its SDK. -->
    <dependency>
      <groupId>org.robolectric</groupId>
      <artifactId>android-all</artifactId>
      <version>15-robolectric-12650502</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <sourceDirectory>src</sourceDirectory>
    <plugins>
      <plugin>
        <groupId>org.jetbrains.kotlin</groupId>
        <artifactId>kotlin-maven-plugin</artifactId>
        <version>${kotlin.version}</version>
        <configuration>
          <jvmTarget>1.8</jvmTarget>
          <args>
            <arg>-Werror</arg>
            <arg>-Xexplicit-api=strict</arg>
          </args>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
      </plugin>
      <plugin>
        <groupId>com.github.gantsign.maven</groupId>
        <artifactId>ktlint-maven-plugin</artifactId>
        <version>3.7.1</version>
        <configuration>
          <sourceRoots>
            <sourceRoot>${project.basedir}/src</sourceRoot>
            <sourceRoot>${project.basedir}/examples</sourceRoot>
            <sourceRoot>${project.basedir}/tests/src</sourceRoot>
          </sourceRoots>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
