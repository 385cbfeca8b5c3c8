import java.util.Scanner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.streaming.StreamJob;
import org.apache.hadoop.util.ToolRunner;

/** Runs each line of stdin as the arguments of a Streaming job, and stops at the first failure. */
public class Jobs {
  public static void main(String[] arguments) throws Exception {
    for (Scanner lines = new Scanner(System.in); lines.hasNextLine(); ) {
      String line = lines.nextLine();
      Configuration config = new Configuration();
      // A cached file system would keep the first job's block size.
      config.set("fs.file.impl.disable.cache", "true");
      config.set("hadoop.tmp.dir", "${user.dir}/../hadoop-tmp");
      config.set("mapreduce.jobtracker.staging.root.dir", "${hadoop.tmp.dir}/staging");
      config.set("mapreduce.task.io.sort.mb", "20");
      config.set("mapreduce.client.completion.pollinterval", "20");
      config.set("mapreduce.client.progressmonitor.pollinterval", "20");
      if (ToolRunner.run(config, new StreamJob(), line.split(" ")) != 0) {
        System.err.println("Failed: " + line);
        System.exit(1);
      }
    }
  }
}
