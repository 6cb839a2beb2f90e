// The calls into Windows, apart from the logic so that tests can put a stand-in in their place.
// This is compiled as the end of desktop.cs, whose `using` lines and structs it shares.
public static class Native {
  [DllImport("user32.dll")]
  public static extern IntPtr SetThreadDpiAwarenessContext(IntPtr context);
  [DllImport("user32.dll")]
  public static extern bool SetProcessDPIAware();
  [DllImport("user32.dll")]
  public static extern int GetSystemMetrics(int index);
  [DllImport("user32.dll")]
  public static extern uint SendInput(uint count, Input[] inputs, int size);
  [DllImport("user32.dll")]
  public static extern bool SetCursorPos(int x, int y);
  [DllImport("user32.dll", CharSet = CharSet.Unicode)]
  public static extern short VkKeyScanExW(char character, IntPtr layout);
  [DllImport("user32.dll")]
  public static extern IntPtr GetKeyboardLayout(uint thread);
  [DllImport("user32.dll")]
  public static extern uint MapVirtualKeyW(uint code, uint kind);
  [DllImport("user32.dll")]
  public static extern bool EnumWindows(WindowVisitor visit, IntPtr unused);
  [DllImport("user32.dll")]
  public static extern bool EnumDisplayMonitors(IntPtr context, IntPtr clip, MonitorVisitor visit, IntPtr unused);
  [DllImport("user32.dll")]
  public static extern bool IsWindowVisible(IntPtr window);
  [DllImport("user32.dll")]
  public static extern bool IsIconic(IntPtr window);
  [DllImport("user32.dll", CharSet = CharSet.Unicode)]
  public static extern int GetWindowTextW(IntPtr window, StringBuilder text, int size);
  [DllImport("user32.dll")]
  public static extern uint GetWindowThreadProcessId(IntPtr window, out uint process);
  [DllImport("user32.dll")]
  public static extern bool GetWindowRect(IntPtr window, out Edges edges);
  [DllImport("user32.dll")]
  public static extern IntPtr GetForegroundWindow();
  [DllImport("user32.dll")]
  public static extern bool SetForegroundWindow(IntPtr window);
  [DllImport("user32.dll")]
  public static extern bool ShowWindowAsync(IntPtr window, int command);
  [DllImport("dwmapi.dll")]
  public static extern int DwmGetWindowAttribute(IntPtr window, int attribute, out Edges value, int size);
  [DllImport("dwmapi.dll")]
  public static extern int DwmGetWindowAttribute(IntPtr window, int attribute, out int value, int size);
}
