import java.util.Scanner;
import weka.classifiers.bayes.net.BIFReader;
import weka.core.Instance;
import weka.core.Instances;

/** Loads an XMLBIF file, and prints the posterior for each line of "target, name, state, name, state, ...". */
public class WekaPosteriors {
    public static void main(String[] args) throws Exception {
        BIFReader network = new BIFReader().processFile(args[0]);
        Instances header = network.m_Instances;
        for (Scanner lines = new Scanner(System.in, "UTF-8"); lines.hasNextLine(); ) {
            String[] cells = lines.nextLine().split("\t");
            header.setClass(header.attribute(cells[0]));
            Instance row = new Instance(header.numAttributes());
            row.setDataset(header);
            for (int k = 1; k < cells.length; k += 2) row.setValue(header.attribute(cells[k]), cells[k + 1]);
            for (double p : network.getEstimator().distributionForInstance(network, row)) System.out.println(p);
        }
    }
}
