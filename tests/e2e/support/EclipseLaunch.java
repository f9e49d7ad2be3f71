import com.jcraft.jsch.ChannelExec;
import com.jcraft.jsch.ChannelSftp;
import com.jcraft.jsch.ChannelShell;
import com.jcraft.jsch.JSch;
import com.jcraft.jsch.Session;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;

/**
 * Does what Eclipse CDT's "C/C++ Remote Application" does on the wire, with the same SSH library.
 *
 * <p>Arguments: PORT USER KEY KNOWN_HOSTS PROGRAM REMOTE_PATH LINE...; each line is one launch.
 */
public final class EclipseLaunch {
  public static void main(String[] arguments) throws Exception {
    JSch ssh = new JSch();
    ssh.addIdentity(arguments[2]);
    ssh.setKnownHosts(arguments[3]);
    Session session = ssh.getSession(arguments[1], "127.0.0.1", Integer.parseInt(arguments[0]));
    session.connect();
    System.out.println("JSch " + JSch.VERSION);
    for (String command : new String[] {"pwd", "printenv", "uname", "locale charmap"}) {
      ChannelExec channel = (ChannelExec) session.openChannel("exec");
      channel.setCommand(command);
      InputStream output = channel.getInputStream();
      channel.connect();
      output.transferTo(System.out);
    }
    ChannelSftp files = (ChannelSftp) session.openChannel("sftp");
    files.connect();
    for (String line : Arrays.copyOfRange(arguments, 6, arguments.length)) {
      files.put(arguments[4], arguments[5], ChannelSftp.OVERWRITE);
      files.chmod(0755, arguments[5]);
      typeInShell(session, line);
    }
    session.disconnect();
  }

  private static void typeInShell(Session session, String line) throws Exception {
    ChannelShell shell = (ChannelShell) session.openChannel("shell");
    OutputStream keys = shell.getOutputStream();
    shell.setOutputStream(
        new OutputStream() {
          @Override
          public void write(int single) {
            System.out.write(single);
          }

          @Override
          public void write(byte[] chunk, int offset, int length) {
            String text = new String(chunk, offset, length);
            System.out.print(text);
            if (text.contains("Listening on port")) {
              System.out.println("[ready for gdb]");
            }
          }
        });
    shell.connect();
    keys.write((line + ";exit\r\n").getBytes());
    keys.flush();
    while (!shell.isClosed()) {
      Thread.sleep(20);
    }
    System.out.println("[launch ended]");
  }
}
