import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Runs each experiment as a test of JUnit 5. */
class RacesTest {
    @TestFactory
    Stream<DynamicTest> races() throws IOException {
        return Files.list(Path.of("races"))
                .filter(file -> file.toString().endsWith(".yaml"))
                .map(file -> dynamicTest(file.toString(), () -> explore(file)));
    }

    private static void explore(Path file) throws IOException, InterruptedException {
        Process run = new ProcessBuilder("faultwindow", "explore", file.toString()).redirectErrorStream(true).start();
        String report = new String(run.getInputStream().readAllBytes(), UTF_8);
        assertEquals(0, run.waitFor(), report);
    }
}
